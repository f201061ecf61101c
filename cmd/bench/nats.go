package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/bedsit-dev/bedsit/host"
)

// natsSetup is a way to run JetStream. By default it syncs every two minutes.
type natsSetup struct {
	syncAlways bool
	// shared puts all recipients in one stream.
	shared bool
}

// jetStream has a durable pull consumer for each recipient.
type jetStream struct {
	natsSetup
	stage     *stage
	process   int
	url       string
	consumers []jetstream.Consumer
}

func (setup natsSetup) start(s *stage) (broker, error) {
	server, err := s.build(s.ctx, "nats-server", ".", "github.com/nats-io/nats-server/v2")
	if err != nil {
		return nil, err
	}
	dir, err := s.folder()
	if err != nil {
		return nil, err
	}
	sync := ""
	if setup.syncAlways {
		sync = "sync_interval: always"
	}
	config := filepath.Join(dir, "nats.conf")
	text := fmt.Sprintf("host: 127.0.0.1\nport: -1\nports_file_dir: %[1]q\njetstream {\nstore_dir: %[1]q\n%s\n}\n", dir, sync)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		return nil, err
	}
	j, cmd := &jetStream{natsSetup: setup, stage: s}, s.command(server, "--config", config)
	return j, s.launch(cmd, func() (err error) {
		j.process = cmd.Process.Pid
		j.url, err = announcedURL(filepath.Join(dir, fmt.Sprintf("nats-server_%d.ports", j.process)))
		return err
	})
}

// announcedURL reads the address that the server has chosen for itself.
func announcedURL(portsFile string) (string, error) {
	text, err := os.ReadFile(portsFile)
	if err != nil {
		return "", err
	}
	var ports struct{ NATS []string }
	if err := json.Unmarshal(text, &ports); err != nil || len(ports.NATS) == 0 {
		return "", errors.Join(err, errors.New("no port is announced"))
	}
	return ports.NATS[0], nil
}

func (j *jetStream) pid() int { return j.process }

func (j *jetStream) dial() (jetstream.JetStream, error) {
	conn, err := nats.Connect(j.url, nats.NoReconnect())
	if err != nil {
		return nil, err
	}
	j.stage.atEnd(conn.Close)
	return jetstream.New(conn, jetstream.WithDefaultTimeout(patience))
}

func (j *jetStream) connect(pair int, got func(string)) (func(string) error, error) {
	name := receiverOf(pair)
	if err := j.consume(name, got); err != nil {
		return nil, err
	}
	sender, err := j.dial()
	return func(text string) error {
		_, err := sender.Publish(j.stage.ctx, "mail."+name, []byte(text), jetstream.WithMsgID(host.NewOpID()))
		return err
	}, err
}

func (j *jetStream) consume(name string, got func(string)) error {
	receiver, err := j.dial()
	if err != nil {
		return err
	}
	config := jetstream.StreamConfig{Name: name, Subjects: []string{"mail." + name}}
	if j.shared {
		config = jetstream.StreamConfig{Name: "mail", Subjects: []string{"mail.*"}}
	}
	stream, err := receiver.CreateOrUpdateStream(j.stage.ctx, config)
	if err != nil {
		return err
	}
	consumer, err := stream.CreateConsumer(j.stage.ctx, jetstream.ConsumerConfig{Durable: name, FilterSubject: "mail." + name})
	if err != nil {
		return err
	}
	j.consumers = append(j.consumers, consumer)
	_, err = consumer.Consume(func(m jetstream.Msg) {
		got(string(m.Data()))
		_ = m.Ack() // a lost one is counted after the turn
	})
	return err
}

func (j *jetStream) unacknowledged() (owed int, err error) {
	for _, consumer := range j.consumers {
		info, err := consumer.Info(j.stage.ctx)
		if err != nil {
			return 0, err
		}
		owed += info.NumAckPending + int(info.NumPending)
	}
	return owed, nil
}
