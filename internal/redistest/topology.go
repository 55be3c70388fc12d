package redistest

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

// Sentinel is a primary, its replica, and a Sentinel that watches them.
type Sentinel struct {
	Primary, Replica *Server
	sentinel         *Server
}

// StartSentinel returns once the replica is in step and could be promoted.
func StartSentinel(tb testing.TB) *Sentinel {
	tb.Helper()
	s := &Sentinel{Primary: Start(tb)}
	port := portOf(s.Primary.Addr)
	s.Replica = Start(tb, "replicaof 127.0.0.1 "+port)
	Eventually(tb, "the replica to follow", func() bool {
		conn := s.Primary.Client.Conn()
		defer conn.Close()
		conn.Publish(tb.Context(), "redistest", "")
		acknowledged, _ := conn.Do(tb.Context(), "WAIT", 1, 100).Int()
		return acknowledged == 1 && s.Replica.says("master_link_status:up", "INFO", "replication")
	})
	s.sentinel = start(tb, []string{"--sentinel"}, func() []string {
		return []string{"sentinel monitor main 127.0.0.1 " + port + " 1", "sentinel failover-timeout main 5000"}
	})
	Eventually(tb, "Sentinel to find the replica", func() bool {
		return s.sentinel.says("master-link-status:ok", "SENTINEL", "REPLICAS", "main")
	})
	return s
}

// URL is the group's address as redisstore.Open takes it.
func (s *Sentinel) URL() string { return "redis+sentinel://" + s.sentinel.Addr + "/main" }

// Failover kills the primary and waits for Sentinel to promote the replica.
func (s *Sentinel) Failover() {
	s.Primary.Kill()
	// Only now, or a busy machine would cause failovers of its own.
	s.sentinel.Do("SENTINEL", "SET", "main", "down-after-milliseconds", 500)
	Eventually(s.Primary.tb, "Sentinel to promote the replica", func() bool {
		return s.sentinel.says(portOf(s.Replica.Addr), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")
	})
	s.sentinel.Do("SENTINEL", "SET", "main", "down-after-milliseconds", 30000)
}

// Cluster is three primaries that share the slots.
type Cluster struct{ Nodes []*Server }

// StartCluster returns once every node serves its slots.
func StartCluster(tb testing.TB) *Cluster {
	tb.Helper()
	const nodes, slots = 3, 16384
	c := &Cluster{}
	for i := range nodes {
		var bus string
		node := start(tb, nil, func() []string {
			bus = freePort(tb)
			return append([]string{"cluster-enabled yes", "cluster-port " + bus}, Durable...)
		})
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		node.Do("CLUSTER", "ADDSLOTSRANGE", i*slots/nodes, (i+1)*slots/nodes-1)
		for _, earlier := range c.Nodes {
			earlier.Do("CLUSTER", "MEET", "127.0.0.1", portOf(node.Addr), bus)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for _, node := range c.Nodes {
		Eventually(tb, "the cluster to form", func() bool { return node.says("cluster_state:ok", "CLUSTER", "INFO") })
	}
	return c
}

// URL is the cluster's address as redisstore.Open takes it.
func (c *Cluster) URL() string {
	return "redis+cluster://" + c.Nodes[0].Addr + "?addr=" + c.Nodes[1].Addr + "&addr=" + c.Nodes[2].Addr
}

// says reports whether the reply to a command has some text in it.
func (s *Server) says(text string, command ...any) bool {
	reply, err := s.Client.Do(context.Background(), command...).Result()
	return err == nil && strings.Contains(fmt.Sprint(reply), text)
}
