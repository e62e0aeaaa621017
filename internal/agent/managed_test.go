package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hostler.dev/hostler/internal/agent/state"
	"hostler.dev/hostler/internal/configplan"
	"hostler.dev/hostler/internal/wire"
)

func TestHostThatLosesARevisionEqualsOneThatNeverHadIt(t *testing.T) {
	r := newNode(t)
	bare := r.snapshot()

	r.mustMove(nil, everything())
	require.Equal(t, "the owner's servers", r.disk.Text("/etc/resolv.owner"), "the link is replaced, and not written through")
	require.ElementsMatch(t, []string{"containerd.service", "kubelet.service", "site.service", ownersBackup}, r.list("unit "))

	for name, content := range r.files(state.Path) {
		require.NotContains(t, content, fileSecret, name)
	}

	second := revisionOf(fileItem(ownersNote, "a second note"), sysctlItem(overcommit, "0"))
	r.mustMove(everything(), second)
	r.mustMove(second, nil)
	r.requireBare(bare)
}

func TestAgentThatDiesAtAnyStepOfARevisionCanFinishItOrGoBack(t *testing.T) {
	var bare, whole map[string]string

	prepare := func(r *rig) { furnishAndJoin(r); bare = r.snapshot() }
	apply := func(r *rig) {
		if r.move(nil, everything()) == nil && !r.dead {
			whole = r.snapshot()
		}
	}

	t.Run("finish", func(t *testing.T) {
		atEveryEffect(t, prepare, apply, func(r *rig) {
			r.restart()
			r.mustMove(nil, everything())
			require.Equal(r.t, whole, r.snapshot())

			r.mustMove(everything(), nil)
			r.requireBare(bare)
		})
	})

	t.Run("go back", func(t *testing.T) {
		atEveryEffect(t, prepare, apply, func(r *rig) {
			r.restart()
			r.mustMove(everything(), nil)
			r.requireBare(bare)
		})
	})
}

func TestAgentThatDiesAtAnyStepOfRemovingARevisionCanFinishOrGoBack(t *testing.T) {
	var bare, whole map[string]string

	prepare := func(r *rig) {
		furnishAndJoin(r)
		bare = r.snapshot()
		r.mustMove(nil, everything())
		whole = r.snapshot()
	}

	for name, back := range map[string]bool{"finish": false, "go back": true} {
		t.Run(name, func(t *testing.T) {
			atEveryEffect(t, prepare, func(r *rig) { _ = r.move(everything(), nil) }, func(r *rig) {
				if r.restart(); back {
					r.mustMove(nil, everything())
					require.Equal(r.t, whole, r.snapshot())
				}

				r.mustMove(everything(), nil)
				r.requireBare(bare)
			})
		})
	}
}

func TestSettledHostIsNotTouchedAndOneChangedFileCostsNoJournalWrite(t *testing.T) {
	r := newNode(t)
	r.mustMove(nil, everything())
	effects, log := len(r.effects), r.log.String()

	r.mustMove(everything(), everything())
	require.Empty(t, r.effects[effects:])
	require.Equal(t, log, r.log.String())

	changed := everything()
	changed.Items[0] = fileItem(ownersNote, "the next note")
	r.mustMove(everything(), changed)
	require.Equal(t, []string{"stage " + ownersNote, "commit " + ownersNote}, r.effects[effects:])
}

func TestRevisionFromBeforeTheJoinSurvivesAFailedKubeadmAndGoesWithTheRelease(t *testing.T) {
	r := newRig(t)
	furnish(r)

	r.faults["kubeadm wait"] = 1
	waiting := r.give(configured(joinOrder(1, "a"), "first", everything()))

	// These come after Kubernetes' folders were surveyed.
	second := everything()
	second.Items = append(second.Items, fileItem("/var/lib/kubelet/config.json", fileSecret), fileItem("/etc/kubernetes/pki/site/ca.crt", "late"))
	r.faults["kubeadm wait"] = 1
	r.give(configured(joinOrder(2, "a"), "second", second))
	waiting = r.retry(waiting)

	require.Equal(t, 2, r.count("kubeadm wait"))
	require.Empty(t, r.drift(revisionOf(second.GetItems()[len(second.GetItems())-2:]...)))
	require.Empty(t, r.drift(revisionOf(second.GetItems()[:8]...)))

	r.retry(waiting)
	r.requireNode()
	require.Equal(t, "second", r.journal.Read().Claim.Config.Current, r.log.String())

	r.give(releaseOrder(3, "a"))
	r.requireReleased("a")
}

func TestManagedFilesAreNoOtherClustersLeftovers(t *testing.T) {
	r := newRig(t)
	r.give(configured(installOrder(1, "a"), "first", revisionOf(fileItem("/usr/local/bin/crio", "a wrapper"))))

	require.FileExists(t, r.disk.Path("/usr/local/bin/crio"))
	require.Empty(t, r.inspector().Problems(r.journal.Read().Claim))
}

func TestAgentThatDiesAtAnyStepOfReleasingAConfiguredNodeLeavesNothing(t *testing.T) {
	accept := func(r *rig) {
		furnish(r)
		r.give(configured(joinOrder(1, "a"), "first", everything()))
		r.requireNode()
		require.NoError(r.t, r.worker.Offer(releaseOrder(2, "a")))
	}

	atEveryEffect(t, accept, func(r *rig) { r.work() }, func(r *rig) {
		r.restart()
		r.work()
		r.requireReleased("a")
	})
}

func TestUndoStopsTheContainersFirstAndStartsNoneAgain(t *testing.T) {
	r := newNode(t)
	r.mustMove(nil, everything())
	first := len(r.effects)

	require.NoError(t, r.managed.Undo(t.Context(), configplan.Actions{Restart: []string{"containerd.service", "kubelet.service"}}))
	require.Equal(t, "systemctl stop kubelet.service", r.effects[first])
	require.Equal(t, []string{chrony}, r.list("unit "))
}

func TestServerIsReachedOverANewConnectionEachTime(t *testing.T) {
	m, g := newMachine(t), newGateway(t)
	mustEnrol(t, enrolment(m, g))

	keeper := keeperOn(t, m)
	require.NoError(t, keeper.Reach(t.Context()))
	first := g.traffic().lastCaller()

	require.NoError(t, keeper.Reach(t.Context()))
	require.NotEqual(t, first.address, g.traffic().lastCaller().address)

	g.revoke()
	require.ErrorContains(t, keeper.Reach(t.Context()), "401")
}

func TestRevisionThatCannotBeAppliedSaysWhyAndLeavesNothing(t *testing.T) {
	for reason, item := range map[string]*wire.Item{
		`file /etc/z: the host has no user "nobody-here"`: ownedItem(&wire.ManagedFile{Path: "/etc/z", User: "nobody-here"}),
		`file /etc/z: the host has no group "none"`:       ownedItem(&wire.ManagedFile{Path: "/etc/z", Group: "none"}),
		`SSH keys of bert: the host has no user "bert"`:   keysItem("bert", "ssh-ed25519 ONE"),
		"the home folder /home/remote does not exist":     keysItem("remote", "ssh-ed25519 ONE"),
		"a key has more than one line":                    keysItem("anna", "ssh-ed25519 ONE\nssh-ed25519 TWO"),
		`"etc/z" is not a plain, absolute path`:           fileItem("etc/z", ""),
		`"/etc/../z" is not a plain, absolute path`:       fileItem("/etc/../z", ""),
		"/var/lib/hostler is the agent's own folder":      fileItem("/var/lib/hostler/journal.json", ""),
		"cannot write /usr/bin: it is a folder":           fileItem("/usr/bin", ""),
		"/usr/bin/cp: not a directory":                    fileItem("/usr/bin/cp/z", ""),
		"this kernel has no sysctl net.core.none":         sysctlItem("net/core/none", "1"),
		`"/proc/sys/../../etc/motd" is not a plain`:       sysctlItem("../../etc/motd", "1"),
		"that is not the name of a module":                moduleItem("--all"),
		`"*.service" is not the name of a unit`:           unitItem("*.service", new(false)),
		"cannot enable none.service: the host has no":     unitItem("none.service", new(true)),
	} {
		t.Run(reason, func(t *testing.T) {
			r := newNode(t)
			bare, revision := r.snapshot(), revisionOf(fileItem(ownersNote, "the pool's note"), item)

			require.ErrorContains(t, r.move(nil, revision), reason)
			r.mustMove(revision, nil)
			r.requireBare(bare)
		})
	}
}
