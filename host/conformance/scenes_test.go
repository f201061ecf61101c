//go:build realhosts

package conformance

import (
	"context"
	"path"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

// Starting a host costs more than most scenarios, so those that can share one agent do.

func TestMail(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		newStage(t, r).start().play(
			mailWakesAnIdleAgentAndItsPersonSeesIt, // which needs a conversation with no prompt yet
			compactionKeepsTheRoleAndTheBriefing,   // which needs a short one
			mailComesBetweenToolsAndAtATurnsEnd,
			anAgentGivesATaskAndGetsItsResultOnce,
			mailComesAfterThePersonHasStoppedAWait,
			interruptStopsATurn,
			aKilledSidecarLosesNothing,
			aFailedTurnIsListedWithTheProvidersMessage,
			longMailIsCutAndCanBeReadOn,
			theShellsTemporaryFolderIsTheScratchFolder,
			aBrokenBedsitDoesNotBlockTheHostsOwnTools,
		)
	})
}

func TestTheClaim(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		newStage(t, r).start().play(
			anAgentHoldsItsRole,
			theDefaultPermissionModeIsRead,
			aSideConversationDoesNotTakeTheRole,
			theRoleFollowsEachReplacement,
			aHostWorksOnWhileThePersonKeepsTheSidecarDown,
			aSubagentCannotActAsItsParent,
			aConversationThatWasLeftRunsNoTurn,
			closingTheTerminalFreesTheRole,
		)
	})
}

func TestTheShell(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		newStage(t, r).start(r.unconfined...).play(aHostStartedFromTheShellToolIsRefused, anAgentsShellNamesItsSession)
	})
}

func TestApprovals(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		newStage(t, r).start(r.guarded...).play(
			aPromptIsAnsweredFromOutsideOrInItsTerminal,
			anEditIsShownWhole,
			aMessageToABroaderAgentIsConfirmedInTheSendersTerminal,
			aSubagentsPromptReachesTheQueue,
		)
	})
}

// play runs scenarios one after another, each as a subtest of its function's name, and each
// once the agent is idle. The first failure ends the test, since the rest would only fail from it.
func (a *agent) play(scenarios ...func(*agent)) {
	whole := a.t.whole.(*testing.T)
	for _, scenario := range scenarios {
		name := strings.TrimPrefix(path.Ext(runtime.FuncForPC(reflect.ValueOf(scenario).Pointer()).Name()), ".")
		passed := whole.Run(name, func(t *testing.T) {
			a.t.TB = t
			defer func() { a.t.TB = whole }()
			a.awaitIdle()
			scenario(a)
		})
		if !passed {
			whole.FailNow()
		}
	}
}

// A sharedTest reports to the scenario that is running. What is started in it lasts for the whole test.
type sharedTest struct {
	testing.TB
	whole testing.TB
}

func (s *sharedTest) Cleanup(f func())         { s.whole.Cleanup(f) }
func (s *sharedTest) Context() context.Context { return s.whole.Context() }
