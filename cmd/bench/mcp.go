package main

import (
	"encoding/json"
	"errors"

	"github.com/bedsit-dev/bedsit/frame/socket"
)

// mcpClient is as little of one as will do. It makes one request at a time.
type mcpClient struct {
	out    *json.Encoder
	in     *json.Decoder
	lastID int
}

type mcpRequest struct {
	Version string `json:"jsonrpc"`
	ID      int    `json:"id,omitempty"`
	Method  string `json:"method"`
	Params  any    `json:"params,omitempty"`
}

type mcpCall struct {
	Name      string `json:"name"`
	Arguments any    `json:"arguments"`
}

type mcpAnswer struct {
	ID     int
	Error  *struct{ Message string }
	Result struct {
		Content []struct{ Text string }
		IsError bool
	}
}

// openMCP starts `bedsit mcp`, whose host is this process.
func openMCP(c *sidecar, _ request) (*door, error) {
	cmd := c.program(c.binary, "mcp")
	cmd.Env = append(cmd.Env, socket.EnvRole+"="+vacant)
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	c.atEnd(func() { _ = cmd.Wait() }) // the context has killed it
	client := &mcpClient{out: json.NewEncoder(requests), in: json.NewDecoder(answers)}
	const hello = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`
	if _, err := client.request("initialize", json.RawMessage(hello)); err != nil {
		return nil, err
	}
	d := &door{sidecar: c, call: func(tool string, args any) (string, error) { return client.request("tools/call", mcpCall{tool, args}) }}
	d.do = d.runTool
	return d, client.out.Encode(mcpRequest{Version: "2.0", Method: "notifications/initialized"})
}

func (m *mcpClient) request(method string, params any) (text string, err error) {
	m.lastID++
	err = m.out.Encode(mcpRequest{"2.0", m.lastID, method, params})
	var answer mcpAnswer
	for err == nil && answer.ID != m.lastID { // notifications are passed over
		err = m.in.Decode(&answer)
	}
	for _, part := range answer.Result.Content {
		text += part.Text
	}
	switch {
	case answer.Error != nil:
		return "", errors.New(answer.Error.Message)
	case answer.Result.IsError:
		return "", errors.New(text)
	}
	return text, err
}
