# One notification for each kind of alert and addressee, however many records are behind it.
route:
  receiver: everyone
  group_by: [alertname, notify]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # notify may list several names, with commas between, so a route lets the others match too.
    - receiver: operators
      matchers: ['notify =~ "(.*,)?operators(,.*)?"']
      continue: true
    - receiver: stewards
      matchers: ['notify =~ "(.*,)?stewards(,.*)?"']
      continue: true
    - receiver: field-service
      matchers: ['notify =~ "(.*,)?field-service(,.*)?"']
      continue: true

# Give each its email_configs, webhook_configs or the like. Without, alerts show only on the web page.
receivers:
  - name: everyone
  - name: operators
  - name: stewards
  - name: field-service
