package launch

import "testing"

func TestTheAddressesOfOneRepositoryAreAlike(t *testing.T) {
	for address, want := range map[string]string{
		"git@example.com:Team/app.git":             "example.com/team/app",
		"example.com:team/app":                     "example.com/team/app",
		"ssh://git@example.com:2222/team/app.git":  "example.com/team/app",
		"https://me:secret@example.com/team/app/":  "example.com/team/app",
		"https://me:se/c%ret@example.com/team/app": "example.com/team/app",
		"https://example.com/team/app-two":         "example.com/team/app-two",
		"/srv/a:b/app.git":                         "/srv/a:b/app",
		"file:///srv/a:b/app.git":                  "/srv/a:b/app",
	} {
		if got := remoteKey(address); got != want {
			t.Errorf("%s gave %s", address, got)
		}
	}
}
