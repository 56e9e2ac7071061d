package rpc

import (
	"cmp"

	"github.com/tinylib/msgp/msgp"
)

// checkMessagePack checks the first value in data against expected, and returns what follows it.
func checkMessagePack(data []byte, expected *shape, depth int, room *int) ([]byte, *flaw) {
	if len(data) == 0 {
		return nil, damaged()
	}
	if msgp.IsNil(data) {
		return data[1:], nil
	}
	found := messagePackKind(msgp.NextType(data))
	if problem := expected.check(found, depth); problem != nil {
		return nil, problem
	}
	switch found {
	case kindObject:
		return checkMessagePackMap(data, expected, depth, room)
	case kindList:
		return checkMessagePackArray(data, expected, depth, room)
	}
	rest, err := msgp.Skip(data)
	if err != nil {
		return nil, damaged()
	}
	return rest, nil
}

func checkMessagePackMap(data []byte, expected *shape, depth int, room *int) ([]byte, *flaw) {
	entries, data, err := msgp.ReadMapHeaderBytes(data)
	if err != nil {
		return nil, damaged()
	}
	if problem := cmp.Or(expected.checkLength(int(entries)), expected.spend(int(entries), room)); problem != nil {
		return nil, problem
	}
	for range entries {
		key, value, err := msgp.ReadStringZC(data)
		if err != nil {
			return nil, damaged()
		}
		member, problem := expected.member(key)
		if problem != nil {
			return nil, problem
		}
		if data, problem = checkMessagePack(value, member, depth+1, room); problem != nil {
			return nil, problem.under(key)
		}
	}
	return data, nil
}

func checkMessagePackArray(data []byte, expected *shape, depth int, room *int) ([]byte, *flaw) {
	items, data, err := msgp.ReadArrayHeaderBytes(data)
	if err != nil {
		return nil, damaged()
	}
	problem := cmp.Or(expected.checkLength(int(items)), expected.spend(int(items), room))
	if problem != nil {
		return nil, problem
	}
	for i := range int(items) {
		if data, problem = checkMessagePack(data, expected.element, depth+1, room); problem != nil {
			return nil, problem.at(i)
		}
	}
	return data, nil
}

func messagePackKind(t msgp.Type) kind {
	switch t {
	case msgp.MapType:
		return kindObject
	case msgp.ArrayType:
		return kindList
	case msgp.StrType, msgp.BinType:
		return kindString
	case msgp.IntType, msgp.UintType:
		return kindInteger
	case msgp.Float32Type, msgp.Float64Type:
		return kindNumber
	case msgp.BoolType:
		return kindBool
	default:
		return ""
	}
}

func damaged() *flaw { return badRequest("the MessagePack is cut short or damaged") }
