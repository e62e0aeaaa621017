package scaling

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"hostler.dev/hostler/api/v1alpha1"
)

const (
	recordVersion = 1

	// FirstBackOff is how long a pool does not grow after its first failure.
	FirstBackOff = 5 * time.Minute
	maxBackOff   = 30 * time.Minute
	// forgiveAfter is when a failure no longer counts towards the next back-off.
	forgiveAfter = 3 * time.Hour
	shunnedHosts = 16
)

// Record is the autoscaler's own state of one pool. It is on the MachineDeployment, so that it changes in one write with the replicas.
type Record struct {
	Version int `json:"version"`
	// Hosts are those for which the count was raised, until they are claimed.
	Hosts    []string  `json:"hosts,omitempty"`
	Removals []Removal `json:"removals,omitempty"`
	BackOff  BackOff   `json:"backOff,omitzero"`
}

// Stage is how far a removal has come.
type Stage string

// The stages, in order.
const (
	// Chosen can still be called off. It may hold a turn of the disruption budget, and a cordon.
	Chosen Stage = "Chosen"
	// Spared has been called off, and may still hold the cordon.
	Spared Stage = "Spared"
	// Doomed has its Machine hooked and deleted.
	Doomed Stage = "Doomed"
	// Counted has been taken off the replicas, if it ever will be.
	Counted Stage = "Counted"
)

// Removal is one named machine's way out of its pool.
type Removal struct {
	// ID is the value of the Machine's hook.
	ID          string `json:"id"`
	MachineName string `json:"machineName"`
	// ProviderID is empty for a machine that has none.
	ProviderID string `json:"providerID,omitempty"`
	Stage      Stage  `json:"stage"`
	// Unregistered says that it goes for not becoming a Node.
	Unregistered bool `json:"unregistered,omitempty"`
}

// BackOff keeps a pool from growing after a machine has failed to register.
type BackOff struct {
	Until    metav1.Time `json:"until"`
	Failures int         `json:"failures"`
	// Hosts are the last that failed.
	Hosts []string `json:"hosts,omitempty"`
}

// RecordOf reads a pool's record. It is empty if there is none.
func RecordOf(pool *clusterv1.MachineDeployment) (record Record, err error) {
	text, found := pool.Annotations[v1alpha1.ScalingRecordAnnotation]
	if !found {
		return record, nil
	}

	if json.Unmarshal([]byte(text), &record) != nil || record.Version < 1 {
		return Record{}, fmt.Errorf("its annotation %s is damaged; remove it", v1alpha1.ScalingRecordAnnotation)
	}

	if record.Version > recordVersion {
		return Record{}, fmt.Errorf("its annotation %s is from a newer Hostler", v1alpha1.ScalingRecordAnnotation)
	}

	return record, nil
}

// Store writes the record on a pool. An empty one leaves no annotation.
func (r Record) Store(pool *clusterv1.MachineDeployment) {
	if len(r.Hosts)+len(r.Removals) == 0 && reflect.ValueOf(r.BackOff).IsZero() {
		delete(pool.Annotations, v1alpha1.ScalingRecordAnnotation)

		return
	}

	r.Version = recordVersion
	encoded, _ := json.Marshal(r) // It has nothing that does not encode.
	metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1alpha1.ScalingRecordAnnotation, string(encoded))
}

// Clone returns a copy that shares nothing.
func (r Record) Clone() Record {
	r.Hosts, r.Removals, r.BackOff.Hosts = slices.Clone(r.Hosts), slices.Clone(r.Removals), slices.Clone(r.BackOff.Hosts)

	return r
}

// RemovalOf returns the removal of a machine, or nil.
func (r Record) RemovalOf(machineName string) *Removal {
	if index := slices.IndexFunc(r.Removals, func(removal Removal) bool { return removal.MachineName == machineName }); index >= 0 {
		return &r.Removals[index]
	}

	return nil
}

// Uncounted is how many removals have yet to lower the replicas.
func (r Record) Uncounted() (count int32) {
	for _, removal := range r.Removals {
		if removal.Stage == Chosen || removal.Stage == Doomed {
			count++
		}
	}

	return count
}

// Fail notes a host that did not register. Failures during one back-off count once.
func (b *BackOff) Fail(host string, now time.Time) {
	if now.Sub(b.Until.Time) > forgiveAfter {
		*b = BackOff{}
	}

	if !b.Holds(now) {
		b.Until = metav1.NewTime(now.Add(min(FirstBackOff<<min(b.Failures, 8), maxBackOff))).Rfc3339Copy()
		b.Failures++
	}

	if host != "" && !slices.Contains(b.Hosts, host) {
		b.Hosts = append(b.Hosts[max(0, len(b.Hosts)+1-shunnedHosts):], host)
	}
}

// Shunned returns the hosts that are taken only when there is no other.
func (b BackOff) Shunned(now time.Time) []string {
	if now.Sub(b.Until.Time) > forgiveAfter {
		return nil
	}

	return b.Hosts
}

// Holds reports whether the pool may not grow now.
func (b BackOff) Holds(now time.Time) bool { return now.Before(b.Until.Time) }
