package api

// MaxSQLBytes bounds the text of a query.
const MaxSQLBytes = 256 << 10

// SQLRequest runs one read-only query in ClickHouse. It is for administrators.
type SQLRequest struct {
	Query string `json:"query"`
}

// SQLReply is a query's whole result. One that does not fit in a message is refused as too large.
type SQLReply struct {
	Columns []SQLColumn `json:"columns"`
	// Rows holds one JSON array for each row, with a value for each column.
	Rows []string `json:"rows"`
}

// SQLColumn is a column of a result, with its ClickHouse type.
type SQLColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}
