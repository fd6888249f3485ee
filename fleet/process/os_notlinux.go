//go:build !linux

package process

import "net/netip"

func followStatus(int) func() (exit, bool)     { return func() (exit, bool) { return exit{}, true } }
func listeners(ports []int) map[int]netip.Addr { return knock(ports) }
func withoutForks(f func() bool) bool          { return f() }
