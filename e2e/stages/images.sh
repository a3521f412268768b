# Builds the programs and the images.

"${CARGO:-cargo}" build --locked --workspace --bin keelson --example widget_webhook

build_images
rm -rf "$state/webhook"
deploy/image/root "$state/webhook" "$target/debug/examples/widget_webhook"
tar --create --directory "$state/webhook" . | docker import - "$webhook_image"

contained() { docker run --rm --network none --read-only "$@"; }
check 'the image runs as nobody special' prints 65532:65532 docker inspect --format '{{.Config.User}}' "$keelson_image"
check 'its entrypoint is keelson' prints "$(keelson version)" contained "$keelson_image" version
for alias in karmada-controller-manager:manager karmada-agent:agent keelson-agent:agent; do
  check "/bin/${alias%:*} is keelson ${alias#*:}" \
    mentions "Usage: keelson ${alias#*:}" contained --entrypoint "/bin/${alias%:*}" "$keelson_image" --help
done
