package resident

import "github.com/bedsit-dev/bedsit/frame"

type laneFeature struct{}

func (s *sidecar) startLane() error { return nil }

func (s *sidecar) laneStatus() []frame.LaneStatus { return nil }

func laneTool() tool { return newTool[struct{}](frame.ToolRunTests, "Not built yet.", notBuilt) }
