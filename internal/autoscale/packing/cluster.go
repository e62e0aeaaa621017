// Package packing tries pods on nodes, real or would-be, with kube-scheduler's own plugins and no API server.
package packing

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/feature"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeports"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodeunschedulable"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/podtopologyspread"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"
)

// Cluster is a workload cluster, as far as placing pods depends on it. Its objects are shared, and must not be changed.
type Cluster struct {
	Nodes []*corev1.Node
	// Pods leaves out those that have ended.
	Pods       []*corev1.Pod
	DaemonSets []*appsv1.DaemonSet
	Budgets    []*policyv1.PodDisruptionBudget
	Namespaces []*corev1.Namespace
	Volumes    []*corev1.PersistentVolume
	Claims     []*corev1.PersistentVolumeClaim
	Classes    []*storagev1.StorageClass
}

// features are those of a scheduler with its default gates that bear on a filter, and need nothing more from the cluster.
var features = feature.Features{
	EnableSidecarContainers: true, EnablePodLevelResources: true, EnableInPlacePodVerticalScaling: true,
	EnableNodeInclusionPolicyInPodTopologySpread: true, EnableMatchLabelKeysInPodTopologySpread: true,
}

// plugins are sorted by what their answer depends on.
type plugins struct {
	// ofNode look at the Node alone, ofLoad also at its pods, and the others at the pods of all nodes.
	ofNode, ofLoad, spread, affinity []fwk.FilterPlugin
}

// handle is the little of a scheduler that the plugins' filters use.
type handle struct {
	fwk.Handle

	factory informers.SharedInformerFactory
	nodes   lister
}

func (h handle) SharedInformerFactory() informers.SharedInformerFactory { return h.factory }
func (h handle) SnapshotSharedLister() fwk.SharedLister                 { return h.nodes }
func (handle) Parallelizer() fwk.Parallelizer                           { return serial{} }

// serial keeps a decision to one core, and the same each time.
type serial struct{}

func (serial) Until(_ context.Context, pieces int, work workqueue.DoWorkPieceFunc, _ string) {
	for piece := range pieces {
		work(piece)
	}
}

// lister shows a board to the plugins.
type lister struct {
	fwk.SharedLister
	fwk.NodeInfoLister

	board *Board
}

func (l lister) NodeInfos() fwk.NodeInfoLister { return l }

func (l lister) HavePodsWithRequiredAntiAffinityList() ([]fwk.NodeInfo, error) {
	return l.board.shown, nil
}

// newFactory returns informers that never run. Their stores are filled by hand.
func newFactory(cluster *Cluster) (informers.SharedInformerFactory, error) {
	factory := informers.NewSharedInformerFactory(nil, 0)
	core := factory.Core().V1()

	return factory, errors.Join(
		fill(core.Namespaces().Informer(), cluster.Namespaces), fill(core.PersistentVolumes().Informer(), cluster.Volumes),
		fill(core.PersistentVolumeClaims().Informer(), cluster.Claims), fill(factory.Storage().V1().StorageClasses().Informer(), cluster.Classes),
	)
}

func fill[T any](informer cache.SharedIndexInformer, objects []*T) error {
	for _, object := range objects {
		if err := informer.GetStore().Add(object); err != nil {
			return err
		}
	}

	return nil
}

func newPlugins(ctx context.Context, scheduler handle) (plugins, error) {
	var faults []error

	filter := func(plugin fwk.Plugin, err error) fwk.FilterPlugin {
		faults = append(faults, err)
		made, _ := plugin.(fwk.FilterPlugin)

		return made
	}
	fit := &config.NodeResourcesFitArgs{ScoringStrategy: &config.ScoringStrategy{Type: config.LeastAllocated}}
	spread := &config.PodTopologySpreadArgs{DefaultingType: config.ListDefaulting}

	all := plugins{
		ofNode: []fwk.FilterPlugin{
			filter(nodeunschedulable.New(ctx, nil, scheduler, features)),
			filter(tainttoleration.New(ctx, nil, scheduler, features)),
			filter(nodeaffinity.New(ctx, &config.NodeAffinityArgs{}, scheduler, features)),
			filter(volumezone.New(ctx, nil, scheduler, features)),
		},
		ofLoad: []fwk.FilterPlugin{
			filter(noderesources.NewFit(ctx, fit, scheduler, features)),
			filter(nodeports.New(ctx, nil, scheduler, features)),
		},
		spread:   []fwk.FilterPlugin{filter(podtopologyspread.New(ctx, spread, scheduler, features))},
		affinity: []fwk.FilterPlugin{filter(interpodaffinity.New(ctx, &config.InterPodAffinityArgs{}, scheduler, features))},
	}

	return all, errors.Join(faults...)
}
