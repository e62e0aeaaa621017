package nofollow_test

import (
	"testing"

	"hostler.dev/hostler/test/isolated"
)

func TestMain(m *testing.M) { isolated.Main(m) }
