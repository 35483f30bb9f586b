{{/* Names and labels. */}}

{{/* Short enough to take the suffix "-admin". */}}
{{- define "toolgate.fullname" -}}
{{- $usual := contains "toolgate" .Release.Name | ternary .Release.Name (printf "%s-toolgate" .Release.Name) -}}
{{- .Values.fullnameOverride | default $usual | trunc 57 | trimSuffix "-" -}}
{{- end -}}

{{- define "toolgate.selectorLabels" -}}
app.kubernetes.io/name: toolgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "toolgate.labels" -}}
{{ include "toolgate.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end -}}

{{- define "toolgate.metadata" -}}
name: {{ include "toolgate.fullname" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "toolgate.labels" . | nindent 2 }}
{{- end -}}
