apiVersion: apps/v1
kind: Deployment
metadata: { name: gate }
spec:
  replicas: 2
  selector: { matchLabels: { app.kubernetes.io/name: gate } }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gate }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9464" }
    spec:
      # A Service named gate-… would otherwise set GATE_… variables, which the gate reads as options.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      terminationGracePeriodSeconds: 60
      containers:
        - name: gate
          image: gate:0.1.0
          args: [run, /etc/gate/pack, --metrics-port, "9464"]
          envFrom:
            - configMapRef: { name: gate-settings }
            - secretRef: { name: gate-kafka, optional: true }
          ports: [{ name: metrics, containerPort: 9464 }]
          resources:
            requests: { cpu: "1", memory: 256Mi }
            limits: { memory: 2Gi }
          startupProbe: { httpGet: { path: /healthz, port: metrics }, failureThreshold: 30 }
          livenessProbe: { httpGet: { path: /healthz, port: metrics }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: metrics }, timeoutSeconds: 5 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: pack, mountPath: /etc/gate/pack, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: pack, configMap: { name: gate-pack } }
        - { name: scratch, emptyDir: {} }
