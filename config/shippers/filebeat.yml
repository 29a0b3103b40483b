# Ships the file that this sink writes:
#
#   audit:
#     file: /var/log/hopgate/audit.jsonl
#     sinks:
#       shipper: { type: file, path: /var/log/hopgate/ecs.jsonl, format: ecs }
filebeat.inputs:
  - type: filestream
    id: hopgate
    paths: [/var/log/hopgate/ecs.jsonl, /var/log/hopgate/ecs.jsonl.1]
    parsers:
      - ndjson: { target: '', overwrite_keys: true, add_error_key: true }

processors:
  # A record that is sent twice is then stored once. Those that `hopgate force` wrote have no id, and must not share one.
  - fingerprint:
      when.has_fields: [event.id]
      fields: [event.id]
      target_field: '@metadata._id'

output.elasticsearch:
  hosts: ['https://elasticsearch.example:9200']
  api_key: ${ES_API_KEY}
