package slurmdata

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Reader turns a posted value into the text that a command would take. It gives "" for one that sets nothing.
// The value is one that encoding/json makes, with json.Number for numbers.
type Reader func(value any) (string, error)

// ReadText takes a string or a number.
func ReadText(value any) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		return value, nil
	case json.Number:
		return value.String(), nil
	}
	return "", errors.New("expected a string")
}

// ReadNumber takes a number, also in a string or in the new versions' object. An infinite one comes out as -1.
func ReadNumber(value any) (string, error) {
	if parts, isObject := value.(map[string]any); isObject {
		switch value = parts["number"]; {
		case parts["infinite"] == true:
			return "-1", nil
		case parts["set"] == false:
			return "", nil
		}
	}
	text, err := ReadText(value)
	if strings.EqualFold(text, "infinite") || strings.EqualFold(text, "unlimited") {
		return "-1", nil
	}
	number, notNumber := strconv.ParseFloat(cmp.Or(text, "0"), 64)
	if inRange := math.Abs(number) < 1<<63; err != nil || notNumber != nil || !inRange {
		return "", errors.New("expected a number")
	}
	if strings.ContainsAny(text, ".eE") {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text, nil
}

// ReadBool gives "true" or "false". It also takes them as strings, and 1 and 0.
func ReadBool(value any) (string, error) {
	if yes, isBool := value.(bool); isBool {
		return strconv.FormatBool(yes), nil
	}
	text, err := ReadText(value)
	if text == "" && err == nil {
		return "", nil
	}
	yes, err := strconv.ParseBool(text)
	if err != nil {
		return "", errors.New("expected true or false")
	}
	return strconv.FormatBool(yes), nil
}

// ReadEach reads the items of an array. A lone value counts as an array of one.
func ReadEach(value any, read Reader) (texts []string, err error) {
	items, isArray := value.([]any)
	if !isArray && value != nil {
		items = []any{value}
	}
	for _, item := range items {
		text, err := read(item)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// ListOf makes the reader of an array, whose items it joins with commas.
func ListOf(read Reader) Reader {
	return func(value any) (string, error) {
		texts, err := ReadEach(value, read)
		return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ","), err
	}
}

// ReadList takes strings.
func ReadList(value any) (string, error) { return ListOf(ReadText)(value) }

// ReadWords is ReadList for words that a command spells otherwise. The others stay as they are.
func ReadWords(spellings map[string]string) Reader {
	return ListOf(func(value any) (string, error) {
		text, err := ReadText(value)
		if spelling, differs := spellings[strings.ToUpper(text)]; differs {
			text = spelling
		}
		return text, err
	})
}

// readMember makes the reader of one key of an object.
func readMember(key string) Reader {
	return func(value any) (string, error) {
		if parts, isObject := value.(map[string]any); isObject {
			value = parts[key]
		}
		return ReadText(value)
	}
}

// ReadTRES takes a list of resources with their counts, and gives "cpu=4,gres/gpu=1".
func ReadTRES(value any) (string, error) {
	return ListOf(func(item any) (string, error) {
		parts, isObject := item.(map[string]any)
		if !isObject {
			return ReadText(item)
		}
		kind, _ := parts["type"].(string)
		name, _ := parts["name"].(string)
		count, err := ReadNumber(parts["count"])
		if err != nil || kind == "" {
			return "", errors.New(`expected resources such as {"type": "cpu", "count": 4}`)
		}
		return strings.TrimSuffix(kind+"/"+name, "/") + "=" + cmp.Or(count, "0"), nil
	})(value)
}
