package roster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
)

// shareWithMachines puts this machine's roles, projects and hosts on its card.
func (s *roster) shareWithMachines() {
	s.machines.FindHosts = func() []string { return s.launches.Hosts(os.Environ()) }
	s.machines.Describing.Subscribe(func(_ *ledger.Tx, card *frame.Card) {
		shared := map[string]bool{}
		for _, path := range s.projects.Paths() {
			shared[path] = s.machines.Shares(path)
			if shared[path] {
				card.Projects = append(card.Projects, frame.SharedProject{Path: path})
			}
		}
		for role := range s.Claims.Roles() {
			_, checked := shared[role.Project]
			if !checked {
				shared[role.Project] = s.machines.Shares(role.Project)
			}
			if !s.mail.Hidden(role) && shared[role.Project] {
				// The hub can read a card, so it has neither the task's title nor why the role needs its person.
				card.Roles = append(card.Roles, frame.RoleInfo{
					Role: role.Name, State: s.mail.RoleState(role), Host: role.Host, Project: role.Project, Modes: role.ModesAtMost(),
				})
			}
		}
		slices.SortFunc(card.Roles, byRole)
	})
}

func byRole(a, b frame.RoleInfo) int { return strings.Compare(a.Role, b.Role) }

// farRoles lists the roles on the other machines' cards, by machine. Paths differ between machines, so a project is matched by its folder's name.
func (s *roster) farRoles(project string) (roles []frame.RoleInfo) {
	for _, peer := range s.machines.Peers() {
		if peer.Card == nil {
			continue
		}
		for _, role := range peer.Card.Roles {
			if project == "" || filepath.Base(role.Project) == filepath.Base(project) {
				roles = append(roles, s.describeFar(peer, role))
			}
		}
	}
	return roles
}

// describeFar takes from a card only what belongs on one, and adds what this machine's own mail says of the role.
func (s *roster) describeFar(peer machines.Peer, role frame.RoleInfo) frame.RoleInfo {
	info := frame.RoleInfo{Role: role.Role + "@" + peer.Name, Machine: peer.Name, State: role.State, Host: role.Host, Project: role.Project, Modes: role.Modes}
	if peer.State != frame.MachineOnline {
		info.LastSeen = frame.Timestamp(peer.LastContact)
	}
	s.mail.Describe(&info)
	return info
}

// machineList is nil on a machine that has not joined a hub.
func (s *roster) machineList(tx *ledger.Tx) *frame.Machines {
	list := s.machines.List(tx, false)
	if list.Self == "" {
		return nil
	}
	return &list
}

// machinesText is the end of the who tool's answer.
func machinesText(list *frame.Machines) string {
	if list == nil {
		return ""
	}
	text := fmt.Sprintf("\nThis machine is %s. Address a role on another as role@machine.", list.Self)
	if list.Problem != nil {
		text += " Mail to them has to wait: " + list.Problem.Cause() + "."
	}
	for _, m := range list.Machines[:min(len(list.Machines), listed)] {
		may := "you may only answer its agents"
		if m.MayThere != nil && m.MayThere.Launch {
			may = "you may give tasks and launch there; hosts: " + strings.Join(m.Hosts, ", ")
		} else if m.MayThere != nil {
			may = "you may give tasks there"
		}
		text += "\n- machine " + oneLine(wording.Machine(m)+"; "+may)
	}
	more := len(list.Machines) - listed
	if more > 0 {
		text += fmt.Sprintf("\n%d more machines.", more)
	}
	return text
}

// oneLine keeps what another machine wrote from passing for a line of bedsit's own.
func oneLine(text string) string { return safetext.Excerpt(text, 1000) }
