# Goes into /etc/grafana/provisioning/datasources, unless Grafana has a Prometheus already.
apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    url: http://localhost:9090
    jsonData:
      # Prometheus' scrape interval, from which Grafana works out the window of a rate.
      timeInterval: 15s
