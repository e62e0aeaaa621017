package main

import "testing"

func TestAFlagThatCannotBeReadIsAnError(t *testing.T) {
	const sound = "  -h, --help        help for create\n      --to FOLDER   a new FOLDER\n"

	if flags, err := matchLines(flagLine, sound+"\nUse \"hostler [command] --help\" for more.\n"); err != nil || len(flags) != 2 {
		t.Errorf("read %q, %v", flags, err)
	}

	for _, line := range []string{"      --dry-run kubectl apply   print them, for kubectl apply\n", "                    a second line\n"} {
		if _, err := matchLines(flagLine, sound+line); err == nil {
			t.Errorf("%q was passed over", line)
		}
	}
}
