package dashboardcmd

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"hostler.dev/hostler/internal/installation"
)

func ask(handler http.Handler, method, path string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
	request, recorder := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}

	handler.ServeHTTP(recorder, request)

	return recorder
}

var echo = http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
	_, _ = io.WriteString(response, request.URL.RequestURI()+" "+request.Header.Get("Authorization")+request.Header.Get("Cookie"))
})

func TestTheLinkLetsOneBrowserInToRead(t *testing.T) {
	entrance := newDoor(echo, "#/edge", time.Now)
	assert.Equal(t, http.StatusForbidden, ask(entrance, http.MethodGet, "/enter/another").Code)

	entered := ask(entrance, http.MethodGet, entrance.link())
	cookie, err := http.ParseSetCookie(entered.Header().Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, cookie.Path+"#/edge", entered.Header().Get("Location"))

	assert.Contains(t, ask(entrance, http.MethodGet, cookie.Path+"app.js", cookie).Body.String(), "/app.js ")
	assert.Equal(t, http.StatusMethodNotAllowed, ask(entrance, http.MethodPost, cookie.Path, cookie).Code)

	for _, path := range []string{entrance.link(), cookie.Path, "/", "/views"} {
		assert.Equal(t, http.StatusForbidden, ask(entrance, http.MethodGet, path, &http.Cookie{Name: cookie.Name, Value: "another"}).Code, path)
	}
}

func TestALinkRunsOut(t *testing.T) {
	now := time.Now()
	entrance := newDoor(echo, "", func() time.Time { return now })
	now = now.Add(linkLife + time.Second)

	assert.Equal(t, http.StatusForbidden, ask(entrance, http.MethodGet, entrance.link()).Code)
}

func TestTheCredentialGoesOnlyToThePinnedKeyAndTheCookieGoesNowhere(t *testing.T) {
	server := httptest.NewUnstartedServer(echo)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	config, host := &rest.Config{BearerToken: "token"}, server.Listener.Addr().String()

	pin, err := installation.PinOf(server.Certificate().PublicKey)
	require.NoError(t, err)

	pinned, err := newUpstream(config, host, pin)
	require.NoError(t, err)
	require.NoError(t, pinned.greet(t.Context()))
	assert.Equal(t, "/dashboard/views?namespace=a Bearer token",
		ask(pinned.proxy(), http.MethodGet, "/views?namespace=a", &http.Cookie{Name: cookieName, Value: "secret"}).Body.String())

	other, err := newUpstream(config, host, "sha256//another")
	require.NoError(t, err)
	require.ErrorIs(t, other.greet(t.Context()), errOtherKey)
	assert.Equal(t, http.StatusBadGateway, ask(other.proxy(), http.MethodGet, "/").Code)
}
