apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: {{ .Chart.Name }}
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      initContainers:
        {{- include "toolgate.sidecar.container" . | nindent 8 }}
      containers:
        - name: application
          image: {{ quote .Values.image }}
          ports:
            - name: http
              containerPort: {{ int .Values.port }}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        {{- include "toolgate.sidecar.volumes" . | nindent 8 }}
