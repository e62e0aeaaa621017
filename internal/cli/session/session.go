// Package session connects a command to the management plane.
package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/reconcile"
)

const greetingTimeout = 10 * time.Second

// Session is a command with its way to the API.
type Session struct {
	// Client reads from the API server, not from a cache.
	client.Client

	Command   *cobra.Command
	Home      home.Dir
	Namespace string

	config *rest.Config
}

// AddFlags adds the flags that all commands take.
func AddFlags(flags *pflag.FlagSet) {
	flags.StringP("namespace", "n", metav1.NamespaceDefault, "the namespace of the hosts and clusters")
}

// Run makes a command's function of one that needs a session.
func Run(run func(ctx context.Context, session *Session, arguments []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		namespace, _ := command.Flags().GetString("namespace")

		session, err := Open(command, namespace)
		if err != nil {
			return err
		}

		return run(command.Context(), session, arguments)
	}
}

// Kubeconfig returns the path of the credential for the server that commands address.
func Kubeconfig() (home.Dir, string, error) {
	dir, err := home.Resolve()
	if err != nil || dir.HasLab() {
		return dir, dir.LabKubeconfig(), err
	}

	if _, err = os.Stat(dir.Kubeconfig()); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no server has run in %s; start one with `hostler server`, or try `hostler lab up`", dir)
	}

	return dir, dir.Kubeconfig(), err
}

// Open connects, and says what to do if no server answers.
func Open(command *cobra.Command, namespace string) (*Session, error) {
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace: %s", namespace, strings.Join(faults, "; "))
	}

	dir, path, err := Kubeconfig()
	if err != nil {
		return nil, err
	}

	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}

	// What the libraries have to say reaches the user as errors.
	log.SetLogger(logr.Discard())

	config.QPS, config.UserAgent, config.WarningHandler = -1, "hostler-cli", rest.NoWarnings{}
	command.SetContext(klog.NewContext(command.Context(), logr.Discard()))

	if err := greet(command.Context(), config); err != nil {
		remedy := "`hostler server`"
		if dir.HasLab() {
			remedy = "`hostler lab start server`, or remove the lab with `hostler lab down`"
		}

		return nil, fmt.Errorf("the server does not answer (%w); start it with %s", err, remedy)
	}

	api, err := client.New(config, client.Options{Scheme: reconcile.NewScheme()})

	return &Session{Client: api, Command: command, Home: dir, Namespace: namespace, config: config}, err
}

func greet(ctx context.Context, config *rest.Config) error {
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}

	return api.RESTClient().Get().AbsPath("/version").Timeout(greetingTimeout).MaxRetries(0).Do(ctx).Error()
}

// Named returns an object that the user named, which the noun describes.
func Named[T any, P reconcile.Object[T]](ctx context.Context, session *Session, noun, name string) (P, error) {
	object, err := reconcile.Find[T, P](ctx, session, session.Namespace, name)
	if object == nil && err == nil {
		err = fmt.Errorf("there is no %[1]s %[2]q in the namespace %[3]s; see `hostler %[1]s list`", noun, name, session.Namespace)
	}

	return object, err
}

// Update changes an object by compare-and-swap, and starts again from a new copy while others get in first.
func Update[T any, P reconcile.Object[T]](ctx context.Context, session *Session, object P, change func(P)) error {
	for {
		err := reconcile.Patch(ctx, session, object, change)
		if !apierrors.IsConflict(err) {
			return err
		}

		var newer T
		if err := session.Get(ctx, client.ObjectKeyFromObject(object), P(&newer)); err != nil {
			return err
		}

		if P(&newer).GetUID() != object.GetUID() {
			return fmt.Errorf("%s was replaced meanwhile; try again", object.GetName())
		}

		*object = newer
	}
}
