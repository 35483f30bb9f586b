{{/* The container and its volumes, which the gateway and the sidecar share. */}}

{{- define "toolgate.mcpPort" -}}
{{- .Values.ports.mcp | default (eq .Values.mode "sidecar" | ternary 8090 8080) | int -}}
{{- end -}}

{{/* A Secret's name may be too long for a volume's, or have dots. */}}
{{- define "toolgate.secretVolume" -}}
toolgate-secret-{{ sha256sum . | trunc 8 }}
{{- end -}}

{{- define "toolgate.container" -}}
{{- if eq (include "toolgate.mcpPort" . | int) (int .Values.ports.admin) -}}
  {{- fail "`ports.mcp` and `ports.admin` must differ" -}}
{{- end -}}
{{- $image := .Values.image -}}
{{- $hasAccess := include "toolgate.hasAccess" . -}}
{{- $version := $image.digest | empty | ternary (printf ":%s" ($image.tag | default .Chart.AppVersion)) (printf "@%s" $image.digest) -}}
- name: toolgate
  image: {{ print $image.repository $version | quote }}
  imagePullPolicy: {{ $image.pullPolicy }}
  args:
    - serve
    - --dir
    - /etc/toolgate
    - --state-dir
    - /var/lib/toolgate
    - --host
    - {{ empty $hasAccess | ternary "127.0.0.1" .Values.bindAddress | quote }}
    - --port
    - {{ include "toolgate.mcpPort" . | quote }}
    {{- if include "toolgate.isSecured" . }}
    - --require-access
    {{- end }}
  env:
    - name: TOOLGATE_LOG
      value: {{ quote .Values.logLevel }}
    {{- with .Values.env }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.envFrom }}
  envFrom:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  ports:
    {{- if $hasAccess }}
    - name: mcp
      containerPort: {{ include "toolgate.mcpPort" . }}
    {{- end }}
    - name: mcp-admin
      containerPort: {{ int .Values.ports.admin }}
  {{- /* By number, since a kubelet may not find a port's name on an init container. */}}
  {{- range $probe, $path := dict "startupProbe" "/ready" "readinessProbe" "/ready" "livenessProbe" "/health" }}
  {{ $probe }}:
    {{- $get := dict "httpGet" (dict "path" $path "port" (int $.Values.ports.admin)) }}
    {{- mergeOverwrite $get (get $.Values $probe | default dict) | toYaml | nindent 4 }}
  {{- end }}
  resources:
    {{- toYaml .Values.resources | nindent 4 }}
  securityContext:
    {{- toYaml .Values.securityContext | nindent 4 }}
  terminationMessagePolicy: FallbackToLogsOnError
  {{- /* Whole directories only: a file that is mounted singly never changes. */}}
  volumeMounts:
    - name: toolgate-config
      mountPath: /etc/toolgate
      readOnly: true
    - name: toolgate-state
      mountPath: /var/lib/toolgate
    {{- range .Values.secrets }}
    - name: {{ include "toolgate.secretVolume" . }}
      mountPath: {{ printf "/run/secrets/toolgate/%s" . | quote }}
      readOnly: true
    {{- end }}
{{- end -}}

{{- define "toolgate.volumes" -}}
- name: toolgate-config
  {{- if .Values.existingConfigMaps }}
  projected:
    sources:
      {{- /* The last source wins, so gateway.toml is the one that the chart has checked. */}}
      {{- range append .Values.existingConfigMaps (include "toolgate.fullname" .) }}
      - configMap:
          name: {{ quote . }}
      {{- end }}
  {{- else }}
  configMap:
    name: {{ include "toolgate.fullname" . }}
  {{- end }}
{{ include "toolgate.stateVolume" . }}
{{- range .Values.secrets }}
- name: {{ include "toolgate.secretVolume" . }}
  secret:
    secretName: {{ quote . }}
{{- end }}
{{- end -}}
