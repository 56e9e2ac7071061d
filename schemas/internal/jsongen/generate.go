package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/sluice-hpc/sluice/schemas/api"
)

var exchanges = map[api.Op]struct{ request, reply any }{
	api.OpSubmit:            {api.SubmitRequest{}, api.SubmitReply{}},
	api.OpCancel:            {api.CancelRequest{}, api.ChangeReply{}},
	api.OpControl:           {api.ControlRequest{}, api.ChangeReply{}},
	api.OpUpdateJobs:        {api.UpdateJobsRequest{}, api.ChangeReply{}},
	api.OpUpdateNodes:       {api.UpdateNodesRequest{}, api.Empty{}},
	api.OpUpdatePartition:   {api.UpdatePartitionRequest{}, api.Empty{}},
	api.OpReconfigure:       {api.ReconfigureRequest{}, api.Empty{}},
	api.OpCreateStep:        {api.CreateStepRequest{}, api.CreateStepReply{}},
	api.OpActivity:          {api.ActivityRequest{}, api.ActivityReply{}},
	api.OpUsage:             {api.UsageRequest{}, api.UsageReply{}},
	api.OpImport:            {api.ImportRequest{}, api.Empty{}},
	api.OpAccounts:          {api.AccountsRequest{}, api.AccountsReply{}},
	api.OpChangeAccounts:    {api.ChangeAccountsRequest{}, api.ChangeAccountsReply{}},
	api.OpUpdateReservation: {api.UpdateReservationRequest{}, api.UpdateReservationReply{}},
	api.OpShares:            {api.SharesRequest{}, api.SharesReply{}},
	api.OpWhy:               {api.WhyRequest{}, api.WhyReply{}},
	api.OpIdleGPUs:          {api.IdleGPUsRequest{}, api.IdleGPUsReply{}},
	api.OpRelease:           {api.ReleaseRequest{}, api.Empty{}},
	api.OpJobs:              {api.JobsRequest{}, api.JobsReply{}},
	api.OpCluster:           {api.ClusterRequest{}, api.ClusterReply{}},
	api.OpScript:            {api.ScriptRequest{}, api.ScriptReply{}},
	api.OpDiag:              {api.Empty{}, api.DiagReply{}},
	api.OpPing:              {api.Empty{}, api.PingReply{}},
	api.OpAudit:             {api.AuditRequest{}, api.AuditReply{}},
	api.OpFrames:            {api.FramesRequest{}, api.FramesReply{}},
	api.OpHistory:           {api.HistoryRequest{}, api.HistoryReply{}},
	api.OpStored:            {api.StoredRequest{}, api.StoredReply{}},
	api.OpQueue:             {api.QueueRequest{}, api.QueueReply{}},
	api.OpPresets:           {api.PresetsRequest{}, api.PresetsReply{}},
	api.OpSavePreset:        {api.SavePresetRequest{}, api.Empty{}},
	api.OpSearch:            {api.SearchRequest{}, api.SearchReply{}},
	api.OpSamples:           {api.SamplesRequest{}, api.SamplesReply{}},
	api.OpRevoke:            {api.RevokeRequest{}, api.RevokeReply{}},
	api.OpSQL:               {api.SQLRequest{}, api.SQLReply{}},
}

// generate returns the schemas by file name.
func generate() (map[string][]byte, error) {
	constants, err := stringConstants(sourceDir)
	if err != nil {
		return nil, err
	}
	requests := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, Mapper: namedStrings(constants)}
	module := strings.TrimSuffix(reflect.TypeFor[api.Op]().PkgPath(), "/"+sourceDir)
	if err := requests.AddGoComments(module, sourceDir, jsonschema.WithFullComment()); err != nil {
		return nil, err
	}
	for name, comment := range requests.CommentMap {
		requests.CommentMap[name] = strings.ReplaceAll(comment, "\n", " ")
	}
	// A request with an unknown field is refused, but a later version may add fields to replies.
	replies := requests
	replies.AllowAdditionalProperties = true

	schemas := map[string]*jsonschema.Schema{
		"refusal.json":     describe(&replies, api.Refusal{}),
		"job_changes.json": describe(&replies, api.JobChanges{}),
	}
	for _, op := range constants["Op"] {
		exchange, ok := exchanges[api.Op(op.(string))]
		if !ok {
			return nil, fmt.Errorf("add the op %q to jsongen's exchanges", op)
		}
		schemas[fmt.Sprint(op, ".request.json")] = describe(&requests, exchange.request)
		schemas[fmt.Sprint(op, ".reply.json")] = describe(&replies, exchange.reply)
	}
	files := map[string][]byte{}
	for name, schema := range schemas {
		text, err := json.MarshalIndent(schema, "", "  ")
		if err != nil {
			return nil, err
		}
		files[name] = append(text, '\n')
	}
	return files, nil
}

func describe(reflector *jsonschema.Reflector, message any) *jsonschema.Schema {
	schema := reflector.Reflect(message)
	schema.Title = reflect.TypeOf(message).Name()
	switch message.(type) {
	case api.JobsRequest, api.HistoryRequest:
		// Go always writes a query's filter, but other clients may leave it out.
		schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == "filter" })
	}
	return schema
}

// namedStrings describes api's string types. Their constants are examples and not an enum, because
// later versions add states and codes.
func namedStrings(constants map[string][]any) func(reflect.Type) *jsonschema.Schema {
	return func(t reflect.Type) *jsonschema.Schema {
		switch {
		case t == reflect.TypeFor[api.Value]():
			return &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}}}
		case t.Kind() == reflect.String:
			return &jsonschema.Schema{Type: "string", Examples: constants[t.Name()]}
		default:
			return nil
		}
	}
}

// stringConstants lists the typed string constants in dir's Go files, by the name of their type.
func stringConstants(dir string) (map[string][]any, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	constants := map[string][]any{}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			typeName, typed := spec.Type.(*ast.Ident)
			literal, plain := spec.Values[0].(*ast.BasicLit)
			if !typed || !plain || !typeName.IsExported() {
				continue
			}
			if value, err := strconv.Unquote(literal.Value); err == nil {
				constants[typeName.Name] = append(constants[typeName.Name], value)
			}
		}
	}
	return constants, nil
}
