package rpc

import (
	"bytes"
	"cmp"

	"github.com/buger/jsonparser"
)

// checkJSON checks one value, whose syntax is known to be good, against expected.
func checkJSON(value []byte, t jsonparser.ValueType, expected *shape, depth int, room *int) *flaw {
	if t == jsonparser.Null {
		return nil
	}
	found := jsonKind(value, t)
	if problem := expected.check(found, depth); problem != nil {
		return problem
	}
	switch found {
	case kindObject:
		return checkJSONObject(value, expected, depth, room)
	case kindList:
		return checkJSONArray(value, expected, depth, room)
	}
	return nil
}

func checkJSONObject(object []byte, expected *shape, depth int, room *int) (problem *flaw) {
	entries := 0
	err := jsonparser.ObjectEach(object, func(key, value []byte, t jsonparser.ValueType, _ int) error {
		if problem == nil {
			entries++
			problem = cmp.Or(expected.checkLength(entries), expected.spend(1, room))
		}
		var member *shape
		if problem == nil {
			member, problem = expected.member(key)
		}
		if problem == nil {
			if problem = checkJSON(value, t, member, depth+1, room); problem != nil {
				problem.under(key)
			}
		}
		return nil
	})
	return flawOr(problem, err)
}

func checkJSONArray(array []byte, expected *shape, depth int, room *int) (problem *flaw) {
	items := 0
	_, err := jsonparser.ArrayEach(array, func(value []byte, t jsonparser.ValueType, _ int, _ error) {
		if problem == nil {
			items++
			problem = cmp.Or(expected.checkLength(items), expected.spend(1, room))
		}
		if problem == nil {
			if problem = checkJSON(value, t, expected.element, depth+1, room); problem != nil {
				problem.at(items - 1)
			}
		}
	})
	return flawOr(problem, err)
}

func flawOr(problem *flaw, err error) *flaw {
	if problem == nil && err != nil {
		return badRequest("bad JSON: %v", err)
	}
	return problem
}

func jsonKind(value []byte, t jsonparser.ValueType) kind {
	switch t {
	case jsonparser.Object:
		return kindObject
	case jsonparser.Array:
		return kindList
	case jsonparser.String:
		return kindString
	case jsonparser.Boolean:
		return kindBool
	}
	if bytes.ContainsAny(value, ".eE") {
		return kindNumber
	}
	return kindInteger
}
