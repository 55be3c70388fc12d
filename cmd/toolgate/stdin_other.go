//go:build !unix

package main

import "io"

func pollable(input io.Reader) (_ io.Reader, restore func()) { return input, func() {} }
