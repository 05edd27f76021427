# Goes into /etc/grafana/provisioning/dashboards, with the dashboards' JSON at `path`.
apiVersion: 1
providers:
  - name: shapegate
    folder: shapegate
    type: file
    options:
      path: /var/lib/grafana/dashboards/shapegate
