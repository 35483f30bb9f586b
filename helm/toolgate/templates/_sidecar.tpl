{{/*
For a chart that depends on this one, with `toolgate.mode: sidecar`. Each takes that chart's own root scope.

  {{ include "toolgate.sidecar.configMap" . }}               a document of its own
  {{- include "toolgate.sidecar.container" . | nindent 8 }}  under initContainers
  {{- include "toolgate.sidecar.volumes" . | nindent 8 }}    under volumes
  {{ include "toolgate.sidecar.notes" . }}                   in NOTES.txt, since Helm shows no dependency's notes
*/}}

{{- define "toolgate.sidecar.check" -}}
{{- if ne ((((.Subcharts).toolgate).Values).mode | toString) "sidecar" -}}
  {{- fail "the sidecar templates need a dependency named `toolgate`, `toolgate.mode: sidecar`, and the root scope" -}}
{{- end -}}
{{- if semverCompare "<1.29.0-0" .Capabilities.KubeVersion.Version -}}
  {{- fail "a native sidecar needs Kubernetes 1.29 or later; with `helm template`, pass --kube-version" -}}
{{- end -}}
{{- end -}}

{{- define "toolgate.sidecar.configMap" -}}
{{- include "toolgate.sidecar.check" . -}}
{{- include "toolgate.configMap" (dict "chart" .Subcharts.toolgate "files" .Files) -}}
{{- end -}}

{{- define "toolgate.sidecar.container" -}}
{{- include "toolgate.sidecar.check" . -}}
{{ include "toolgate.container" .Subcharts.toolgate }}
  restartPolicy: Always
{{- end -}}

{{- define "toolgate.sidecar.notes" -}}
{{- include "toolgate.sidecar.check" . -}}
{{- include "toolgate.auditNote" .Subcharts.toolgate -}}
{{- end -}}

{{- define "toolgate.sidecar.volumes" -}}
{{- include "toolgate.sidecar.check" . -}}
{{- include "toolgate.volumes" .Subcharts.toolgate -}}
{{- end -}}
