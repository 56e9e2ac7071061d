package restd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-hpc/sluice/internal/front"
)

// Limits on a body, beside front.MaxBodyBytes. Parsing YAML takes a hundred times its size.
const (
	maxYAMLBytes = 1 << 20
	maxDepth     = 32
	maxValues    = 1_000_000
)

// largeBodies lets only a few be parsed at once, whoever sent them.
var largeBodies = make(chan struct{}, 2)

var (
	errTooDeep = fmt.Errorf("it is nested more than %d deep", maxDepth)
	errTooMany = fmt.Errorf("it has more than %d values", maxValues)
)

// readBody gives an object as encoding/json makes it, with json.Number for numbers.
func (c *call) readBody(w http.ResponseWriter, r *http.Request) (map[string]any, error) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	parse, maxBytes, format := parseJSON, int64(front.MaxBodyBytes), "JSON"
	switch {
	case isYAML(mediaType):
		parse, maxBytes, format = parseYAML, maxYAMLBytes, "YAML"
	case strings.HasSuffix(mediaType, "json"), mediaType == "", mediaType == "application/x-www-form-urlencoded": // The last is curl's default.
	default:
		return nil, front.Errorf(http.StatusUnsupportedMediaType, "The body must be %s or %s", jsonType, yamlType)
	}
	body, err := c.Body(w, r, maxBytes)
	if err != nil {
		return nil, err
	}
	// An alias lets a few bytes stand for a large body.
	if len(body) >= front.LargeBodyBytes || isYAML(mediaType) && bytes.ContainsRune(body, '*') {
		c.AwaitRoom()
		largeBodies <- struct{}{}
		defer func() { <-largeBodies }()
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, unparsable("The body is empty")
	}
	value, err := parse(body)
	object, isObject := value.(map[string]any)
	if err == nil && !isObject {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return nil, unparsable("The body is not usable %s: %.200v", format, err)
	}
	return object, nil
}

func parseJSON(body []byte) (value any, err error) {
	if err := measureJSON(body); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		return nil, fmt.Errorf("at byte %d: %w", syntax.Offset, err)
	}
	if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows its end")
	}
	return value, err
}

// measureJSON applies the limits before anything is built.
func measureJSON(body []byte) error {
	depth, count, quoted := 0, 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			if depth, count = depth+1, count+1; depth > maxDepth {
				return errTooDeep
			}
		case c == '}' || c == ']':
			depth--
		case c == ',':
			count++
		}
	}
	if count > maxValues {
		return errTooMany
	}
	return nil
}

func parseYAML(body []byte) (any, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(body, &root); err != nil || len(root.Content) == 0 {
		return nil, err
	}
	return (&yamlReader{}).value(root.Content[0], 0)
}

// yamlReader counts an alias as often as it is used.
type yamlReader struct{ values, bytes int }

func (y *yamlReader) value(node *yaml.Node, depth int) (any, error) {
	y.values, y.bytes = y.values+1, y.bytes+len(node.Value)
	switch {
	case depth > maxDepth:
		return nil, errTooDeep
	case y.values > maxValues || y.bytes > front.MaxBodyBytes:
		return nil, errors.New("its aliases stand for too much")
	case node.Kind == yaml.AliasNode:
		return y.value(node.Alias, depth+1)
	case node.Kind == yaml.ScalarNode:
		return yamlScalar(node), nil
	}
	items := make([]any, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = y.value(child, depth+1); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return items, nil
	}
	object := map[string]any{}
	for i := 0; i < len(items); i += 2 {
		if merged, isObject := items[i+1].(map[string]any); isObject && node.Content[i].ShortTag() == "!!merge" {
			maps.Copy(merged, object)
			object = merged
		} else {
			object[node.Content[i].Value] = items[i+1]
		}
	}
	return object, nil
}

// yamlScalar keeps a number as it was written, so that a name such as 007 stays whole.
func yamlScalar(node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(node.Value, "true")
	case "!!int", "!!float":
		return json.Number(node.Value)
	}
	return node.Value
}
