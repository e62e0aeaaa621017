package gateway

import (
	_ "embed"
	"io"
	"net/http"
	"os"
	"slices"
	"text/template"
	"time"

	"connectrpc.com/connect"

	"hostler.dev/hostler/internal/agentbuild"
	"hostler.dev/hostler/internal/installation"
)

const agentPath = "/agent/"

//go:embed join.sh.tmpl
var joinSource string

var joinScript = template.Must(template.New("join").Funcs(template.FuncMap{"quote": installation.ShellQuote}).Parse(joinSource))

func (g *Gateway) serveJoinScript(response http.ResponseWriter, _ *http.Request) {
	response.Header().Set("Content-Type", "text/x-shellscript")

	_ = joinScript.Execute(response, struct{ URL, Pin, Authority, AgentPath string }{
		g.Address.URL, g.Address.Pin, string(g.Installation.Authority.PEM()), agentPath,
	})
}

func (g *Gateway) serveAgent(response http.ResponseWriter, request *http.Request) {
	architecture := request.PathValue("architecture")
	if !slices.Contains(agentbuild.Architectures, architecture) {
		http.Error(response, "there are agents for amd64 and arm64 only", http.StatusNotFound)

		return
	}

	file, err := agentbuild.Open(g.AgentFolder, architecture)
	if err != nil {
		http.Error(response, "the server has no agent for "+architecture+"; put "+agentbuild.Name+"-linux-"+architecture+
			" beside the hostler binary, or name its folder with --agent-dir", http.StatusNotFound)

		return
	}

	serveFile(response, request, file)
}

func (g *Gateway) serveBlob(response http.ResponseWriter, request *http.Request) {
	if _, _, err := g.authenticate(request.Context()); err != nil {
		refuseDownload(response, err)

		return
	}

	file, err := g.OpenBlob(request.PathValue("digest"))
	if err != nil {
		http.Error(response, "the server's bundle store lacks this file; build or import the bundle again", http.StatusNotFound)

		return
	}

	serveFile(response, request, file)
}

func refuseDownload(response http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if connect.CodeOf(err) == connect.CodeUnauthenticated {
		status = http.StatusUnauthorized
	}

	http.Error(response, err.Error(), status)
}

func serveFile(response http.ResponseWriter, request *http.Request, file *os.File) {
	defer func() { _ = file.Close() }()

	response.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(bulk{response}, request, "", time.Time{}, file)
}

// bulk sends in large pieces. HTTP/2 hands each one to another goroutine, which costs more than encrypting 32 KiB.
type bulk struct{ http.ResponseWriter }

func (b bulk) ReadFrom(source io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{b.ResponseWriter}, source, make([]byte, 256<<10))
}
