package api

import "cmp"

// TaskUsage says how a step's usage was spread over its tasks.
type TaskUsage struct {
	Count      int    `json:"count"`
	CPUMicros  Spread `json:"cpu_micros"`
	RSSBytes   Spread `json:"rss_bytes"`
	ReadBytes  Spread `json:"read_bytes"`
	WriteBytes Spread `json:"write_bytes"`
}

// Spread is one figure over several tasks. Of tasks that tie, the lowest rank is named.
type Spread struct {
	Sum int64      `json:"sum,omitempty"`
	Min TaskFigure `json:"min"`
	Max TaskFigure `json:"max"`
}

// TaskFigure is what one task used.
type TaskFigure struct {
	Value int64  `json:"value,omitempty"`
	Node  string `json:"node,omitempty"`
	Rank  int    `json:"rank,omitempty"`
}

// OfTask returns u as the usage of a single task.
func (u Usage) OfTask(node string, rank int) *TaskUsage {
	alone := func(value int64) Spread {
		figure := TaskFigure{value, node, rank}
		return Spread{value, figure, figure}
	}
	return &TaskUsage{
		Count: 1, CPUMicros: alone(u.UserMicros + u.SystemMicros), RSSBytes: alone(u.MaxRSSBytes),
		ReadBytes: alone(u.ReadBytes), WriteBytes: alone(u.WriteBytes),
	}
}

// Plus joins two sets of tasks, and changes neither. Either may be nil.
func (t *TaskUsage) Plus(other *TaskUsage) *TaskUsage {
	if t == nil || other == nil {
		return cmp.Or(t, other)
	}
	return &TaskUsage{
		Count: t.Count + other.Count, CPUMicros: t.CPUMicros.plus(other.CPUMicros), RSSBytes: t.RSSBytes.plus(other.RSSBytes),
		ReadBytes: t.ReadBytes.plus(other.ReadBytes), WriteBytes: t.WriteBytes.plus(other.WriteBytes),
	}
}

func (s Spread) plus(other Spread) Spread {
	s.Sum += other.Sum
	if cmp.Or(cmp.Compare(other.Min.Value, s.Min.Value), other.Min.Rank-s.Min.Rank) < 0 {
		s.Min = other.Min
	}
	if cmp.Or(cmp.Compare(s.Max.Value, other.Max.Value), other.Max.Rank-s.Max.Rank) < 0 {
		s.Max = other.Max
	}
	return s
}

// TaskUsage is nil until the step has ended. A lone task is charged with all that its step used.
func (s *Step) TaskUsage() *TaskUsage {
	switch {
	case s.Usage == nil:
		return nil
	case s.Tasks > 1:
		return s.Usage.Tasks
	case s.Usage.Tasks != nil:
		return s.Usage.OfTask(s.NodeList, s.Usage.Tasks.CPUMicros.Max.Rank)
	}
	return s.Usage.OfTask(s.NodeList, 0)
}
