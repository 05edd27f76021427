// Runs the steps of tests/e2e/cql/drivers.py with gocql, under snappy.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"github.com/apache/cassandra-gocql-driver/v2/snappy"
)

func main() {
	cluster := gocql.NewCluster(net.JoinHostPort(os.Args[1], os.Args[2]))
	cluster.Authenticator = gocql.PasswordAuthenticator{Username: os.Args[3], Password: os.Args[4]}
	cluster.Keyspace = "blog"
	cluster.Consistency = gocql.LocalOne
	cluster.PageSize = 2
	// Protocol 5 has no snappy.
	cluster.ProtoVersion, cluster.Compressor = 4, snappy.SnappyCompressor{}
	cluster.Timeout, cluster.ConnectTimeout = time.Minute, time.Minute
	cluster.ReconnectInterval = 200 * time.Millisecond
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	session, err := cluster.CreateSession()
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()

	for steps := bufio.NewScanner(os.Stdin); steps.Scan(); {
		answer, err := run(session, strings.Split(steps.Text(), "\t"))
		if err != nil {
			answer = "error " + err.Error()
		}
		fmt.Println(answer)
	}
}

func run(session *gocql.Session, step []string) (string, error) {
	switch step[0] {
	case "hosts":
		var hosts []string
		for _, host := range session.GetHosts() {
			hosts = append(hosts, host.ConnectAddress().String())
		}
		return strings.Join(hosts, " "), nil
	case "key":
		keyspace, err := session.KeyspaceMetadata("blog")
		if err != nil {
			return "", err
		}
		return keyspace.Tables[step[1]].PartitionKey[0].Name, nil
	case "batch":
		batch := session.Batch(gocql.LoggedBatch)
		for _, value := range step[2:] {
			batch.Query(step[1], value)
		}
		return "rows 0", batch.Exec()
	default: // This driver prepares every data statement.
		var values []any
		for _, value := range step[2:] {
			values = append(values, value)
		}
		rows, err := session.Query(step[1], values...).Iter().SliceMap()
		return fmt.Sprint("rows ", len(rows)), err
	}
}
