// Package golden helps tests prove that stored data still opens. The bytes of each format are kept
// in schemas/golden, where files are added and never changed.
package golden

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

// Path is where a golden file lies, from the folder of the package under test.
func Path(name string) string {
	root, _ := filepath.Abs(".") // Without a working folder, reading the file fails and says so.
	for root != filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
		root = filepath.Dir(root)
	}
	return filepath.Join(root, "schemas", "golden", name)
}

// Bytes returns a golden file. If there is none, it stores fresh and fails the test this once.
func Bytes(t testing.TB, name string, fresh []byte) []byte {
	t.Helper()
	data, err := os.ReadFile(Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		t.Errorf("schemas/golden/%s was missing and has been written; commit it", name)
		data, err = fresh, errors.Join(os.MkdirAll(filepath.Dir(Path(name)), 0o755), os.WriteFile(Path(name), fresh, 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// NothingLost fails unless every value in the stored MessagePack is in its place in rewritten,
// which may have more keys.
func NothingLost(t testing.TB, stored, rewritten []byte) {
	t.Helper()
	before, _, storedErr := msgp.ReadIntfBytes(stored)
	after, _, rewrittenErr := msgp.ReadIntfBytes(rewritten)
	if err := errors.Join(storedErr, rewrittenErr, within(before, after, "")); err != nil {
		t.Error(err)
	}
}

func within(before, after any, path string) error {
	var lost []error
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for key, value := range before {
			lost = append(lost, within(value, after[key], path+"."+key))
		}
	case []any:
		after, _ := after.([]any)
		if len(after) != len(before) {
			return fmt.Errorf("%s had %d elements and now has %d", path, len(before), len(after))
		}
		for i, value := range before {
			lost = append(lost, within(value, after[i], fmt.Sprintf("%s[%d]", path, i)))
		}
	default:
		if !reflect.DeepEqual(before, after) {
			return fmt.Errorf("%s was %v and is now %v", path, before, after)
		}
	}
	return errors.Join(lost...)
}

// Fill gives every exported field beneath a pointer a value that is not zero.
func Fill(pointer any) {
	var serial int
	fill(reflect.ValueOf(pointer).Elem(), &serial)
}

func fill(value reflect.Value, serial *int) {
	*serial = *serial%120 + 1
	switch kind := value.Kind(); {
	case !value.CanSet():
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), serial)
	case kind == reflect.Struct:
		for i := range value.NumField() {
			fill(value.Field(i), serial)
		}
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), serial)
	case kind == reflect.Array:
		fill(value.Index(0), serial)
	case kind == reflect.Map:
		key, element := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		fill(key, serial)
		fill(element, serial)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, element)
	case kind == reflect.Bool:
		value.SetBool(true)
	case kind == reflect.String:
		value.SetString(fmt.Sprint("text", *serial))
	default:
		value.Set(reflect.ValueOf(*serial).Convert(value.Type()))
	}
}
