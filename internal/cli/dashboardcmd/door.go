package dashboardcmd

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	linkLife   = 10 * time.Minute
	cookieName = "hostler-dashboard"
)

// door lets in the one browser that follows its link first. Any user of the machine can reach a port on loopback.
type door struct {
	*http.ServeMux

	code    string
	expires time.Time
	used    atomic.Bool
	now     func() time.Time

	// A browser sends a cookie to every port of its host, so this one is confined to a path that no other server knows.
	path, cookie string
	// start is the fragment of the first page.
	start string
}

func newDoor(inside http.Handler, start string, now func() time.Time) *door {
	d := &door{
		ServeMux: http.NewServeMux(), code: rand.Text(), expires: now().Add(linkLife), now: now, path: "/" + rand.Text(), cookie: rand.Text(), start: start,
	}

	d.HandleFunc("GET /enter/{code}", d.enter)
	d.Handle("GET "+d.path+"/", d.admitted(http.StripPrefix(d.path, inside)))
	d.HandleFunc("GET /", turnAway)

	return d
}

func (d *door) link() string { return "/enter/" + d.code }

func (d *door) enter(response http.ResponseWriter, request *http.Request) {
	if !same(request.PathValue("code"), d.code) || d.now().After(d.expires) || d.used.Swap(true) {
		turnAway(response, request)

		return
	}

	http.SetCookie(response, &http.Cookie{Name: cookieName, Value: d.cookie, Path: d.path + "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(response, request, d.path+"/"+d.start, http.StatusSeeOther)
}

func (d *door) admitted(inside http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		for _, cookie := range request.CookiesNamed(cookieName) {
			if same(cookie.Value, d.cookie) {
				inside.ServeHTTP(response, request)

				return
			}
		}

		turnAway(response, request)
	})
}

func turnAway(response http.ResponseWriter, _ *http.Request) {
	http.Error(response, "This link has been used, or has run out. Run `hostler dashboard` for another.", http.StatusForbidden)
}

func same(given, wanted string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(wanted)) == 1
}
