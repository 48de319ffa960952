apiVersion: apps/v1
kind: StatefulSet
metadata: { name: gate-monitor }
spec:
  # A second monitor would raise each of the models' events again.
  replicas: 1
  serviceName: gate-monitor
  selector: { matchLabels: { app.kubernetes.io/name: gate-monitor } }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gate-monitor }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9465" }
    spec:
      # A Service named gate-… would otherwise set GATE_… variables, which the gate reads as options.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: monitor
          image: gate:0.1.0
          args:
            - monitor
            - --store=/var/lib/gate/store
            - --metrics-port=9465
            - --console-host=0.0.0.0
            - --console-port=8464
            - --allow-host=gate-monitor
          envFrom:
            - configMapRef: { name: gate-settings }
            - secretRef: { name: gate-console }
            - secretRef: { name: gate-kafka, optional: true }
          ports:
            - { name: metrics, containerPort: 9465 }
            - { name: console, containerPort: 8464 }
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 3Gi }
          startupProbe: { httpGet: { path: /healthz, port: metrics }, failureThreshold: 30 }
          livenessProbe: { httpGet: { path: /healthz, port: metrics }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: metrics }, timeoutSeconds: 5 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: store, mountPath: /var/lib/gate }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: store }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 10Gi } }
---
apiVersion: v1
kind: Service
metadata: { name: gate-monitor }
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: gate-monitor }
  ports: [{ name: console, port: 8464 }]
