package api

import (
	"encoding/json"
	"errors"
	"strconv"

	"github.com/tinylib/msgp/msgp"
)

//msgp:ignore Value

// Value is an option's argument as sbatch takes it, such as "1:30:00" or "4G". Clients may send a
// plain whole number instead of a string.
type Value string

var errNotValue = errors.New("expected a string or a whole number")

// UnmarshalJSON accepts a string or a whole number.
func (v *Value) UnmarshalJSON(data []byte) error {
	if _, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		*v = Value(data)
		return nil
	}
	if json.Unmarshal(data, (*string)(v)) != nil {
		return errNotValue
	}
	return nil
}

// UnmarshalMsg accepts a string or a whole number.
func (v *Value) UnmarshalMsg(data []byte) ([]byte, error) {
	if text, rest, err := msgp.ReadStringBytes(data); err == nil {
		*v = Value(text)
		return rest, nil
	}
	number, rest, err := msgp.ReadInt64Bytes(data)
	if err != nil {
		return data, errNotValue
	}
	*v = Value(strconv.FormatInt(number, 10))
	return rest, nil
}

// MarshalMsg implements msgp.Marshaler.
func (v Value) MarshalMsg(out []byte) ([]byte, error) { return msgp.AppendString(out, string(v)), nil }

// Msgsize implements msgp.Sizer.
func (v Value) Msgsize() int { return msgp.StringPrefixSize + len(v) }

// IsZero reports whether the option was left out.
func (v Value) IsZero() bool { return v == "" }
