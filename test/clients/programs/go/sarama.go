// The tour that ../../libraries.check.ts describes, with sarama.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/IBM/sarama"
)

var brokers, topic, group = []string{os.Args[1]}, os.Args[2], os.Args[3]

var codecs = map[string]sarama.CompressionCodec{
	"uncompressed": sarama.CompressionNone,
	"gzip":         sarama.CompressionGZIP,
	"snappy":       sarama.CompressionSnappy,
	"lz4":          sarama.CompressionLZ4,
	"zstd":         sarama.CompressionZSTD,
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func newConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Return.Successes = true
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	return config
}

func message(key, value, codec string) *sarama.ProducerMessage {
	headers := []sarama.RecordHeader{{Key: []byte("codec"), Value: []byte(codec)}}
	return &sarama.ProducerMessage{Topic: topic, Key: sarama.StringEncoder(key), Value: sarama.StringEncoder(value), Headers: headers}
}

func administer(admin sarama.ClusterAdmin) {
	for _, name := range []string{topic, "scratch"} {
		check(admin.CreateTopic(name, &sarama.TopicDetail{NumPartitions: 2, ReplicationFactor: 3}, false))
	}
	check(admin.CreatePartitions(topic, 3, nil, false))
	retention := "7200000"
	check(admin.AlterConfig(sarama.TopicResource, topic, map[string]*string{"retention.ms": &retention}, false))
	check(admin.DeleteTopic("scratch"))
}

func transact() {
	config := newConfig()
	config.Producer.Transaction.ID = "tour"
	producer := must(sarama.NewSyncProducer(brokers, config))
	send := func(value string, end func() error) {
		check(producer.BeginTxn())
		check(producer.SendMessages([]*sarama.ProducerMessage{message("key", value, "uncompressed")}))
		check(end())
	}
	send("aborted", producer.AbortTxn)
	send("committed", producer.CommitTxn)
	check(producer.Close())
}

func produce() {
	for name, codec := range codecs {
		config := newConfig()
		config.Producer.Compression = codec
		producer := must(sarama.NewSyncProducer(brokers, config))
		var messages []*sarama.ProducerMessage
		for n := range 100 {
			value := fmt.Sprintf("%s-%d-%s", name, n, strings.Repeat("x", 100))
			messages = append(messages, message(fmt.Sprint("key-", n), value, name))
		}
		check(producer.SendMessages(messages))
		check(producer.Close())
	}
}

type printer struct {
	seen atomic.Int32
	done func()
}

func (*printer) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*printer) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (p *printer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for record := range claim.Messages() {
		fmt.Printf("record %d %d %s %s %s\n", record.Partition, record.Offset, record.Key, record.Value, record.Headers[0].Value)
		session.MarkMessage(record, "")
		if int(p.seen.Add(1)) == 100*len(codecs)+1 {
			p.done()
		}
	}
	return nil
}

func consume() {
	consumer := must(sarama.NewConsumerGroup(brokers, group, newConfig()))
	ctx, cancel := context.WithCancel(context.Background())
	check(consumer.Consume(ctx, []string{topic}, &printer{done: cancel}))
	check(consumer.Close())
}

func main() {
	admin := must(sarama.NewClusterAdmin(brokers, newConfig()))
	administer(admin)
	transact()
	produce()
	consume()
	for name := range must(admin.ListConsumerGroups()) {
		fmt.Println("group", name)
	}
	resource := sarama.ConfigResource{Type: sarama.TopicResource, Name: topic, ConfigNames: []string{"retention.ms"}}
	fmt.Println("retention", must(admin.DescribeConfig(resource))[0].Value)
	check(admin.Close())
}
