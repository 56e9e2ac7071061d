package deploy_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	timeFilter = regexp.MustCompile(`\$__timeFilter\(([^)]+)\)`)
	metricName = regexp.MustCompile(`sluice_\w+`)
)

func (c *cluster) checkDashboard(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr, RawSQL string }
		}
	}
	check(t, json.Unmarshal(must(os.ReadFile("compose/grafana/sluice.json")), &dashboard))
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	var metrics string
	for _, server := range c.servers {
		_, body := server.get("/metrics")
		metrics += body
	}
	for _, panel := range dashboard.Panels {
		target := panel.Targets[0]
		if target.RawSQL == "" {
			if name := metricName.FindString(target.Expr); !regexp.MustCompile(`\n` + name + `[ {]`).MatchString(metrics) {
				t.Errorf("%s: there is no metric %q", panel.Title, name)
			}
			continue
		}
		query := timeFilter.ReplaceAllString(target.RawSQL, "$1 BETWEEN now() - 86400 AND now()")
		rows := output(t, c.user("sluice", "sql", "SELECT count() > 0 ? 'some' : 'none' AS n FROM ("+query+")"))
		if needsGPUs := strings.Contains(query, "gpu_samples"); !needsGPUs && !strings.Contains(rows, "some") {
			t.Errorf("%s shows nothing: %s", panel.Title, rows)
		}
	}
}
