export class Renderer {
  #gl; #colour;
  constructor(canvas) {
    const gl = this.#gl = canvas.getContext('webgl', {antialias:false}), p = gl.createProgram();
    for (const [type, src] of [
      [gl.VERTEX_SHADER, 'attribute vec3 a; void main(){ gl_Position = vec4(a.x/480.-1., 1.-a.y/320., 0, 1); gl_PointSize = a.z*2.; }'],
      [gl.FRAGMENT_SHADER, 'precision mediump float; uniform vec3 c; void main(){ float d = length(gl_PointCoord-.5); if (d > .5) discard; gl_FragColor = vec4(c*(.6+d), 1); }']
    ]) { const s = gl.createShader(type); gl.shaderSource(s, src); gl.compileShader(s); gl.attachShader(p, s); }
    gl.bindAttribLocation(p, 0, 'a'); gl.linkProgram(p); gl.useProgram(p); this.#colour = gl.getUniformLocation(p, 'c');
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer()); gl.enableVertexAttribArray(0); gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
  }
  clear() { this.#gl.clearColor(0.03, 0.03, 0.1, 1); this.#gl.clear(this.#gl.COLOR_BUFFER_BIT); }
  discs(list, r, rgb) {
    if (!list.length) return;
    const gl = this.#gl; gl.uniform3fv(this.#colour, rgb);
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(list.flatMap(o => [o.x, o.y, r])), gl.DYNAMIC_DRAW); gl.drawArrays(gl.POINTS, 0, list.length);
  }
}
