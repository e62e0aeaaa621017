// Package invariant holds what must be true after every step of a run.
//
// The world changes only by writes to the API, the acts of agents and calls to AWS, so each is checked as it happens.
// The checks work from the truth in the store and the fleet, and not from the product's own helpers for the same question.
package invariant

import (
	"fmt"

	"hostler.dev/hostler/internal/reconcile"
	"hostler.dev/hostler/test/sim/fleet"
	"hostler.dev/hostler/test/sim/region"
	"hostler.dev/hostler/test/sim/store"
	"hostler.dev/hostler/test/sim/timeline"
)

// Operator is the actor of all that a person does.
const Operator = "operator"

// Truth is what the checks look at.
type Truth struct {
	Loop  *timeline.Loop
	Store *store.Store
	Fleet *fleet.Fleet
	AWS   *region.Region
}

// Invariant is one rule. Any of the functions may be nil.
type Invariant struct {
	Name    string
	OnWrite func(store.Change) error
	OnAct   func(fleet.Act) error
	OnCall  func(region.Act) error
}

// Set is the rules of one run, with all that they remember.
type Set []Invariant

// All returns every rule.
func All(truth Truth) Set {
	history := newHistory(truth)

	return Set{
		{OnWrite: history.note},
		oneMachinePerHost(truth),
		oneHostPerMachine(truth),
		initOnce(truth),
		rebuiltOnRequest(truth),
		noSecondCluster(truth),
		oldDataKept(truth),
		quorumKept(truth),
		dataKept(truth),
		upgradeKeepsMachines(truth),
		oneMemberAtATime(),
		snapshotFirst(truth),
		versionsInOrder(),
		withinBudget(truth),
		noRepairWithoutFault(truth),
		virtualIPOnMember(),
		virtualIPOnOneHost(truth),
		schemaKept(truth),
		othersFieldsKept(truth),
		noFlapping(),
		currentIsReal(history),
		joinsConfigured(history),
		onlyNeededReboots(),
		withinMaxUnavailable(history),
		oneCanary(history),
		drainedFirst(truth),
		drainsWithinBudget(history),
		usersCordonKept(),
		secretsKept(truth),
		usedRevisionsKept(history),
		onlyChosenGoes(truth),
		oneDecrementEach(truth),
		withinLimits(),
		onlySafeNodesGo(truth),
		growthExplained(truth),
		oneInstancePerMachine(truth),
		onlySpentInstancesEnd(truth),
		instancesNeverFree(truth),
		noReplacementOnAbsence(truth),
		onlyMembersAreTargets(truth),
		leavesBalancerFirst(truth),
	}
}

// CheckWrite returns the first rule that a write breaks.
func (s Set) CheckWrite(change store.Change) error {
	for _, rule := range s {
		if rule.OnWrite != nil {
			if err := rule.OnWrite(change); err != nil {
				return fmt.Errorf("%s: %w", rule.Name, err)
			}
		}
	}

	return nil
}

// CheckAct returns the first rule that an act breaks.
func (s Set) CheckAct(act fleet.Act) error {
	for _, rule := range s {
		if rule.OnAct != nil {
			if err := rule.OnAct(act); err != nil {
				return fmt.Errorf("%s: %w", rule.Name, err)
			}
		}
	}

	return nil
}

// CheckCall returns the first rule that a call to AWS breaks.
func (s Set) CheckCall(act region.Act) error {
	for _, rule := range s {
		if rule.OnCall != nil {
			if err := rule.OnCall(act); err != nil {
				return fmt.Errorf("%s: %w", rule.Name, err)
			}
		}
	}

	return nil
}

// sides returns both sides of a write to one kind, with an empty object before a creation. After is nil for any other write.
func sides[T any, P reconcile.Object[T]](change store.Change) (before, after P) {
	if after, _ = change.After.(P); after == nil {
		return nil, nil
	}

	if before, _ = change.Before.(P); before == nil {
		before = new(T)
	}

	return before, after
}
