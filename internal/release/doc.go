// Package release pins what the release at commit aa5b86f stored. It has only
// tests, which open the files that release's binary wrote.
package release
