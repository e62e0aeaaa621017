// Package session connects a command to the management plane.
package session

import (
	"cmp"
	"context"
	"crypto/x509"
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
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"hostler.dev/hostler/internal/home"
	"hostler.dev/hostler/internal/lab"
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
	// Remote says that the user named a kubeconfig, so that the server need not be that of Home.
	Remote bool

	config *rest.Config
}

// KubeconfigVariable names the environment variable that stands in for --kubeconfig. KUBECONFIG usually leads to some other cluster.
const KubeconfigVariable = "HOSTLER_KUBECONFIG"

// AddFlags adds the flags that all commands take.
func AddFlags(flags *pflag.FlagSet) {
	flags.StringP("namespace", "n", "", "the namespace of the hosts and clusters (default: the kubeconfig's, or "+metav1.NamespaceDefault+")")
	flags.String("kubeconfig", "", "the management plane's kubeconfig (default: $"+KubeconfigVariable+", or that of the server in $HOSTLER_HOME)")
}

// Run makes a command's function of one that needs a session.
func Run(run func(ctx context.Context, session *Session, arguments []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		session, err := Open(command, command.Flags())
		if err != nil {
			return err
		}

		return run(command.Context(), session, arguments)
	}
}

// Kubeconfig returns the path of the credential for the server that commands address. The one that was given may be empty.
func Kubeconfig(given string) (path string, remote bool, err error) {
	if path = cmp.Or(given, os.Getenv(KubeconfigVariable)); path != "" {
		return path, true, nil
	}

	dir, err := home.Resolve()
	if err != nil {
		return "", false, err
	}

	if dir.HasLab() {
		return dir.LabKubeconfig(), false, lab.RefreshKubeconfig(dir)
	}

	if _, err = os.Stat(dir.Kubeconfig()); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no server has run in %s; start one with `hostler server`, try `hostler lab up`, or name another's with --kubeconfig", dir)
	}

	return dir.Kubeconfig(), false, err
}

// Open connects by the flags of AddFlags, and says what to do if no server answers.
func Open(command *cobra.Command, flags *pflag.FlagSet) (_ *Session, err error) {
	session := &Session{Command: command}
	session.Namespace, _ = flags.GetString("namespace")

	if faults := validation.IsDNS1123Label(session.Namespace); len(faults) > 0 && flags.Changed("namespace") {
		return nil, fmt.Errorf("%q is not the name of a namespace: %s", session.Namespace, strings.Join(faults, "; "))
	}

	given, _ := flags.GetString("kubeconfig")
	if err := session.load(given); err != nil {
		return nil, err
	}

	// What the libraries have to say reaches the user as errors.
	log.SetLogger(logr.Discard())

	session.config.QPS, session.config.UserAgent, session.config.WarningHandler = -1, "hostler-cli", rest.NoWarnings{}
	command.SetContext(klog.NewContext(command.Context(), logr.Discard()))

	switch err := greet(command.Context(), session.config); {
	case err == nil:
	case apierrors.IsUnauthorized(err):
		return nil, errors.New("the server does not take this kubeconfig, which may have expired; get another from `hostler server kubeconfig`")
	case session.Remote:
		return nil, fmt.Errorf("the server does not answer (%w)", err)
	case session.Home.HasLab():
		return nil, fmt.Errorf("the server does not answer (%w); start it with `hostler lab start server`, or remove the lab with `hostler lab down`", err)
	default:
		return nil, fmt.Errorf("the server does not answer (%w); start it with `hostler server`", err)
	}

	session.Client, err = client.New(session.config, client.Options{Scheme: reconcile.NewScheme()})

	return session, err
}

func (s *Session) load(given string) (err error) {
	if s.Home, err = home.Resolve(); err != nil {
		return err
	}

	path, remote, err := Kubeconfig(given)
	if s.Remote = remote; err != nil {
		return err
	}

	config, namespace, err := Load(path)
	s.config, s.Namespace = config, cmp.Or(s.Namespace, namespace, metav1.NamespaceDefault)

	return err
}

// Load reads a kubeconfig. Unlike the usual loader, it never falls back on ~/.kube/config or on a pod's service account.
func Load(path string) (config *rest.Config, namespace string, err error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err == nil {
		config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	}

	if err != nil {
		return nil, "", fmt.Errorf("reading %s: %w", path, err)
	}

	if current := file.Contexts[file.CurrentContext]; current != nil {
		namespace = current.Namespace
	}

	return config, namespace, nil
}

// Server returns the URL of the API.
func (s *Session) Server() string { return s.config.Host }

// Certificate returns the one by which the command is known to the server, or nil if its kubeconfig holds none.
func (s *Session) Certificate() *x509.Certificate {
	certificates, err := cert.ParseCertsPEM(s.config.CertData)
	if err != nil {
		return nil
	}

	return certificates[0]
}

// Config returns a copy of the settings by which the API is reached.
func (s *Session) Config() *rest.Config { return rest.CopyConfig(s.config) }

// InLab reports whether the server is that of a lab on this machine.
func (s *Session) InLab() bool { return !s.Remote && s.Home.HasLab() }

func greet(ctx context.Context, config *rest.Config) error {
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}

	return api.RESTClient().Get().AbsPath("/version").Timeout(greetingTimeout).MaxRetries(0).Do(ctx).Error()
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
