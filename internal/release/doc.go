// Package release pins what each release stored. It has only tests, which open
// the files that those releases' binaries wrote.
package release
