package testsite

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

const clusterSlots = 16384

// StartCluster runs a Redis Cluster of n nodes until the test ends, or skips the test if Redis is not installed.
func StartCluster(t interface {
	Skipper
	Cleaner
}, n int) (nodes []*Redis) {
	t.Helper()
	do := func(node *Redis, command string) string {
		answer, err := node.Do(command)
		if err != nil {
			t.Fatal(err)
		}
		return answer
	}
	for i := range n {
		bus, err := FreeAddress()
		if err != nil {
			t.Fatal(err)
		}
		_, busPort, _ := net.SplitHostPort(bus)
		node := StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-announce-ip", "127.0.0.1")
		do(node, fmt.Sprintf("CLUSTER ADDSLOTSRANGE %d %d", i*clusterSlots/n, (i+1)*clusterSlots/n-1))
		for _, earlier := range nodes {
			do(earlier, "CLUSTER MEET "+strings.Replace(node.Addr, ":", " ", 1)+" "+busPort)
		}
		nodes = append(nodes, node)
	}
	deadline := time.Now().Add(time.Minute)
	for _, node := range nodes {
		for !strings.Contains(do(node, "CLUSTER INFO"), "cluster_state:ok") {
			if time.Now().After(deadline) {
				t.Fatal("the Cluster did not form")
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nodes
}

// Do sends a command whose words need no quotes, and whose answer is a string or a number.
func (r *Redis) Do(command string) (string, error) {
	conn, err := net.DialTimeout("tcp", r.Addr, time.Minute)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(conn, "%s\r\n", command)
	in := bufio.NewReader(conn)
	line, err := in.ReadString('\n')
	if err != nil {
		return "", err
	}
	kind, answer := line[0], strings.TrimSpace(line[1:])
	if kind == '-' {
		return "", fmt.Errorf("%s: %s", command, answer)
	}
	if size, _ := strconv.Atoi(answer); kind == '$' && size >= 0 {
		bulk := make([]byte, size)
		_, err = io.ReadFull(in, bulk)
		return string(bulk), err
	}
	return answer, nil
}
