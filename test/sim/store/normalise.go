package store

import (
	"cmp"
	"reflect"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/test/sim/timeline"
)

var (
	timeType = reflect.TypeFor[metav1.Time]()
	// wallClock is later than any virtual time, and earlier than any real one.
	wallClock = timeline.Epoch.AddDate(15, 0, 0)
	// timeFields remembers the result of fieldsWithTimes.
	timeFields sync.Map
)

// normalise does what admission and the trip through JSON would.
func (s *Store) normalise(object client.Object) {
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	s.restamp(reflect.ValueOf(object))

	switch object := object.(type) {
	case *v1alpha1.ControlPlane:
		object.Spec.Replicas = cmp.Or(object.Spec.Replicas, new(int32(1)))
		object.Spec.CNI = cmp.Or(object.Spec.CNI, v1alpha1.CNIFlannel)
	case *v1alpha1.HostCluster:
		object.Spec.FailureDomainLabel = cmp.Or(object.Spec.FailureDomainLabel, corev1.LabelTopologyZone)
	case *clusterv1.MachineDeployment:
		least, _ := strconv.ParseInt(object.Annotations[clusterv1.AutoscalerMinSizeAnnotation], 10, 32)
		object.Spec.Replicas = cmp.Or(object.Spec.Replicas, new(int32(least)))
	case *clusterv1.Machine:
		metav1.SetMetaDataLabel(&object.ObjectMeta, clusterv1.ClusterNameLabel, object.Spec.ClusterName)
	}
}

// restamp cuts times to whole seconds. The helpers for conditions read the machine's own clock, so their times become the virtual now.
func (s *Store) restamp(value reflect.Value) {
	switch kind := value.Kind(); {
	case value.Type() == timeType:
		stamp := value.Addr().Interface().(*metav1.Time)
		if stamp.After(wallClock) {
			stamp.Time = s.loop.Now()
		}

		stamp.Time = stamp.Truncate(time.Second).UTC()
	case kind == reflect.Pointer && !value.IsNil():
		s.restamp(value.Elem())
	case kind == reflect.Slice:
		for i := range value.Len() {
			s.restamp(value.Index(i))
		}
	case kind == reflect.Struct:
		for _, index := range fieldsWithTimes(value.Type()) {
			s.restamp(value.Field(index))
		}
	}
}

func fieldsWithTimes(structure reflect.Type) []int {
	if known, found := timeFields.Load(structure); found {
		return known.([]int)
	}

	var indexes []int

	for field := range structure.Fields() {
		inner := field.Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}

		if field.IsExported() && (inner == timeType || inner.Kind() == reflect.Struct && len(fieldsWithTimes(inner)) > 0) {
			indexes = append(indexes, field.Index[0])
		}
	}

	timeFields.Store(structure, indexes)

	return indexes
}
