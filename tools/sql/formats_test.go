package sql

import (
	"bufio"
	"errors"
	"strings"
	"testing"

	"github.com/sluice-hpc/sluice/schemas/api"
)

func TestFormats(t *testing.T) {
	r, err := resultOf(&api.SQLReply{
		Columns: []api.SQLColumn{{Name: "id"}, {Name: "name"}, {Name: "nodes"}},
		Rows:    []string{`[18446744073709551615,"a\tb",["c1"]]`, `[2,"x,y",null]`},
	}, true)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"table": "id                    name    nodes\n18446744073709551615  \"a\\tb\"  [\"c1\"]\n2                     x,y     NULL\n",
		"TSV":   "id\tname\tnodes\n18446744073709551615\ta\\tb\t[\"c1\"]\n2\tx,y\t\\N\n",
		"csv":   "id,name,nodes\n18446744073709551615,a\tb,\"[\"\"c1\"\"]\"\n2,\"x,y\",\n",
		"json":  `{"id":18446744073709551615,"name":"a\tb","nodes":["c1"]}` + "\n" + `{"id":2,"name":"x,y","nodes":null}` + "\n",
	} {
		var o options
		if err := o.setFormat(name); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		w := bufio.NewWriter(&out)
		if err := errors.Join(o.write(w, r), w.Flush()); err != nil || out.String() != want {
			t.Errorf("%s: got %v\n%s\nwant\n%s", name, err, &out, want)
		}
	}
}
