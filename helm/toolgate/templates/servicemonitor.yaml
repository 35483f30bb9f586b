{{- if and (eq .Values.mode "gateway") .Values.serviceMonitor.enabled }}
{{- /* A Service of its own, so that a load balancer never carries the admin port. */}}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "toolgate.fullname" . }}-admin
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "toolgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: admin
spec:
  clusterIP: None
  selector:
    {{- include "toolgate.selectorLabels" . | nindent 4 }}
  ports:
    - name: mcp-admin
      port: {{ int .Values.ports.admin }}
      targetPort: mcp-admin
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "toolgate.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- mergeOverwrite (include "toolgate.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "toolgate.selectorLabels" . | nindent 6 }}
      app.kubernetes.io/component: admin
  endpoints:
    - port: mcp-admin
      path: /metrics
      interval: {{ quote .Values.serviceMonitor.interval }}
{{- end }}
