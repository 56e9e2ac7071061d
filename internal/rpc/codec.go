// Package rpc carries requests and replies over NATS, in JSON or MessagePack.
//
// A service learns who is calling from the subject, which the bus lets nobody else publish on.
package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Message is a pointer to a request or a reply.
type Message interface {
	msgp.Marshaler
	msgp.Unmarshaler
}

// isMessagePack tells the encodings apart. Anything but a MessagePack map counts as JSON, so that
// whoever sends nonsense can read the refusal.
func isMessagePack(body []byte) bool { return msgp.NextType(body) == msgp.MapType }

// DecodeRequest reads an untrusted request. Its error is a refusal.
func DecodeRequest(body []byte, into Message) error {
	if refusal := decode(body, into); refusal != nil {
		return refusal
	}
	return nil
}

func decode(body []byte, into Message) *api.Error {
	expected := shapeOf(reflect.TypeOf(into))
	if isMessagePack(body) {
		return decodeMessagePack(body, expected, into)
	}
	return decodeJSON(body, expected, into)
}

func decodeMessagePack(body []byte, expected *shape, into Message) *api.Error {
	rest, problem := checkMessagePack(body, expected, 0, new(maxDecodedBytes))
	if problem != nil {
		return problem.refusal()
	}
	if len(rest) > 0 {
		return api.Errorf(api.CodeBadRequest, "Invalid request: %d bytes follow the MessagePack map", len(rest))
	}
	if _, err := into.UnmarshalMsg(body); err != nil {
		return api.Errorf(api.CodeBadRequest, "Invalid request: %v", err)
	}
	return nil
}

func decodeJSON(body []byte, expected *shape, into Message) *api.Error {
	body = bytes.Trim(bytes.TrimPrefix(body, []byte("\ufeff")), " \t\r\n")
	if len(body) == 0 {
		return nil
	}
	if body[0] != '{' {
		return api.Errorf(api.CodeBadRequest, "Invalid request: expected a JSON object or a MessagePack map")
	}
	// Unmarshal would quietly replace the bad bytes, and so change a script.
	if !utf8.Valid(body) {
		return api.Errorf(api.CodeBadRequest, "Invalid request: JSON must be UTF-8; use MessagePack for other text")
	}
	// Unmarshal reports bad syntax before it allocates anything.
	if json.Valid(body) {
		if problem := checkJSONObject(body, expected, 0, new(maxDecodedBytes)); problem != nil {
			return problem.refusal()
		}
	}
	err := json.Unmarshal(body, into)
	var syntax *json.SyntaxError
	var mismatch *json.UnmarshalTypeError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &syntax):
		return api.Errorf(api.CodeBadRequest, "Invalid request: bad JSON at byte %d: %v", syntax.Offset, err)
	case errors.As(err, &mismatch):
		return api.Errorf(api.CodeBadRequest, "Invalid request: %s: %.64s is out of range", mismatch.Field, mismatch.Value)
	default:
		return api.Errorf(api.CodeBadRequest, "Invalid request: %v", err)
	}
}

// WithEmptyLists returns a copy of a reply, which is a struct or a pointer to one, whose own nil
// lists are empty. JSON then has [] for them and not null, so clients can loop over them.
func WithEmptyLists(reply any) any {
	original := reflect.Indirect(reflect.ValueOf(reply))
	filled := reflect.New(original.Type())
	filled.Elem().Set(original)
	for _, field := range filled.Elem().Fields() {
		if field.Kind() == reflect.Slice && field.IsNil() && field.CanSet() {
			field.Set(reflect.MakeSlice(field.Type(), 0, 0))
		}
	}
	return filled.Interface()
}
