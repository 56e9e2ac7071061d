// Package packcheck vets stored MessagePack before generated code decodes it. That code trusts the
// lengths of arrays, so a few damaged bytes could otherwise make it allocate gigabytes.
package packcheck

import (
	"fmt"

	"github.com/tinylib/msgp/msgp"
)

// Whole reports an error unless data is exactly one value that has every element it announces.
func Whole(data []byte) error {
	rest, err := msgp.Skip(data)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return fmt.Errorf("%d stray bytes at the end", len(rest))
	}
	return nil
}

// Decode vets data and then decodes it.
func Decode(data []byte, into msgp.Unmarshaler) error {
	if err := Whole(data); err != nil {
		return err
	}
	_, err := into.UnmarshalMsg(data)
	return err
}
