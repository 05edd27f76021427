module shapegate/drivers/cql

go 1.27

require github.com/apache/cassandra-gocql-driver/v2 v2.2.0

require (
	github.com/golang/snappy v1.0.0 // indirect
	gopkg.in/inf.v0 v0.9.1 // indirect
)
