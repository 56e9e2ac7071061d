package restd

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sluice-hpc/sluice/internal/document"
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/slurmdata"
	"github.com/sluice-hpc/sluice/internal/version"
)

type schema = slurmdata.Schema

func objectOf(properties schema) schema { return schema{"type": "object", "properties": properties} }

// schemaOfReader asks a reader which kinds of value it takes.
func schemaOfReader(read slurmdata.Reader) schema {
	var kinds []schema
	for _, probe := range []struct {
		value  any
		schema schema
	}{
		{true, slurmdata.Typed("boolean")}, {"1", slurmdata.Typed("string")}, {json.Number("1"), slurmdata.Typed("number")},
		{[]any{}, slurmdata.ArrayOf(schema{})}, {map[string]any{}, slurmdata.Typed("object")},
	} {
		if _, err := read(probe.value); err == nil {
			kinds = append(kinds, probe.schema)
		}
	}
	return schema{"anyOf": kinds}
}

func schemaOf(members func() []member) func(slurmdata.Version) schema {
	return func(slurmdata.Version) schema {
		properties := schema{}
		for _, m := range members() {
			properties[m.name] = schemaOfReader(m.read)
		}
		return objectOf(properties)
	}
}

func schemaWith(parts ...slurmdata.AnyPart) func(slurmdata.Version) schema {
	return func(v slurmdata.Version) schema {
		properties := schema{}
		for _, part := range parts {
			properties[part.Name(v)] = part.Schema(v)
		}
		return objectOf(properties)
	}
}

// components holds each schema once, under a name.
type components struct {
	schemas schema
	names   map[string]string // by their text
}

func (c *components) refer(name string, described schema) schema {
	text, _ := json.Marshal(described) // Maps, strings and slices always encode.
	if c.names[string(text)] == "" {
		unique := name
		for n := 2; c.schemas[unique] != nil; n++ {
			unique = name + "_" + strconv.Itoa(n)
		}
		c.schemas[unique], c.names[string(text)] = described, unique
	}
	return schema{"$ref": "#/components/schemas/" + c.names[string(text)]}
}

func (c *components) operation(r *route, v slurmdata.Version) schema {
	id := strings.NewReplacer("/", "_", "{", "by_", "}", "", ".", "").
		Replace(r.area + "_" + v.String() + "_" + strings.ToLower(r.method) + "_" + strings.TrimSuffix(r.path, "/"))
	content := func(described schema) schema {
		return schema{jsonType: schema{"schema": described}, yamlType: schema{"schema": described}}
	}
	properties := schema{}
	for _, part := range slices.Concat(r.parts, slurmdata.Envelope()) {
		if part.Has(v) {
			properties[part.Name(v)] = c.refer(v.String()+"_"+r.area+"_"+part.Name(v), part.Schema(v))
		}
	}
	answer := content(c.refer(id+"_resp", objectOf(properties)))
	responses := schema{"200": schema{"description": "Done", "content": answer}, "default": schema{"description": "Refused; see errors", "content": answer}}
	if r.listing {
		responses["304"] = schema{"description": "Unchanged since update_time, or since the ETag in If-None-Match"}
	}
	parameters := []schema{}
	if _, name, named := strings.Cut(strings.TrimSuffix(r.path, "}"), "{"); named {
		parameters = append(parameters, schema{"name": name, "in": "path", "required": true, "schema": slurmdata.Typed("string")})
	}
	for _, p := range r.parameters {
		if name, _, _ := strings.Cut(p.names, ","); p.Has(v) {
			parameters = append(parameters, schema{"name": name, "in": "query", "description": p.help, "schema": slurmdata.Typed("string")})
		}
	}
	operation := schema{"operationId": id, "summary": r.summary, "tags": []string{r.area}, "parameters": parameters, "responses": responses}
	if r.body != nil {
		operation["requestBody"] = schema{"required": true, "content": content(c.refer(id+"_req", r.body(v)))}
	}
	return operation
}

// openAPI describes what is served, in JSON.
func openAPI(routes []route) []byte {
	c, paths := &components{schemas: schema{}, names: map[string]string{}}, map[string]schema{}
	for _, v := range slurmdata.Versions() {
		for i := range routes {
			r := &routes[i]
			path := "/" + r.area + "/" + v.String() + "/" + r.path
			if v.Old() {
				path = strings.TrimSuffix(path, "/")
			}
			if !r.Has(v) {
				continue
			}
			if paths[path] == nil {
				paths[path] = schema{}
			}
			paths[path][strings.ToLower(r.method)] = c.operation(r, v)
		}
	}
	header := func(name string) schema { return schema{"type": "apiKey", "in": "header", "name": name} }
	text, _ := json.Marshal(schema{ // As above.
		"openapi": "3.0.3",
		"info":    schema{"title": "Slurm's REST API, as Sluice serves it", "version": version.Sluice()},
		"servers": []schema{{"url": "/"}},
		"paths":   paths,
		"components": schema{"schemas": c.schemas, "securitySchemes": schema{
			"user": header(front.HeaderUser), "token": header(front.HeaderToken), "bearerAuth": schema{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
		}},
		"security": []map[string][]string{{"token": {}}, {"user": {}, "token": {}}, {"bearerAuth": {}}},
	})
	return text
}

func inYAML(text []byte) ([]byte, error) {
	var whole any
	if err := json.Unmarshal(text, &whole); err != nil {
		return nil, err
	}
	return yaml.Marshal(whole)
}

// describe serves the OpenAPI document.
func (s *Server) describe(to *recipient, r *http.Request) error {
	path := strings.TrimSuffix(r.URL.Path, "/")
	if !slices.Contains([]string{"/openapi", "/openapi/v3", "/openapi.json", "/openapi.yaml"}, path) || r.Method != http.MethodGet {
		return errNoRoute
	}
	text := s.spec()
	if path == "/openapi.yaml" || to.format == document.YAML {
		var err error
		if text, err = s.specInYAML(); err != nil {
			return err
		}
		to.format = document.YAML
	}
	out := &audience{members: []*recipient{to}, status: http.StatusOK}
	_, err := out.Write(text)
	return out.finish(err)
}
