package model

import "github.com/caucus/caucus/registry/api"

// An Order is for the game server that listens on Inbox.
type Order struct {
	Inbox  string
	Orders api.Orders
}

// A HostOrder is for the fleet manager that listens on Inbox.
type HostOrder struct {
	Inbox            string
	Datacenter, Host string
	api.HostOrder
}
